# Four services in three environments. Each service is a source, and so a release of its
# own. Each environment is a stack.
project: team

sources:
  - name: api
    path: charts/service
    createNamespace: true
    valuesFiles: [values/api.yaml]
    optionalValuesFiles:
      - values/${reckon:config.env}/api.yaml
      - secrets/${reckon:config.env}/api.enc.yaml
  - name: billing
    path: charts/service
    createNamespace: true
    enabled: ${reckon:config.billing}
    valuesFiles: [values/billing.yaml]
    optionalValuesFiles:
      - values/${reckon:config.env}/billing.yaml
      - secrets/${reckon:config.env}/billing.enc.yaml
  - name: worker
    path: charts/service
    createNamespace: true
    dependsOn: [api]
    valuesFiles: [values/worker.yaml]
    optionalValuesFiles: ["values/${reckon:config.env}/worker.yaml"]
  - name: web
    path: charts/service
    createNamespace: true
    dependsOn: [api]
    valuesFiles: [values/web.yaml]
    optionalValuesFiles: ["values/${reckon:config.env}/web.yaml"]

stacks:
  dev:
    namespace: team-dev
    config: {env: dev, billing: false}
  staging:
    namespace: team-staging
    config: {env: staging, billing: true}
  prod:
    namespace: team-prod
    config: {env: prod, billing: true}
    values:
      web: {replicas: 3}
