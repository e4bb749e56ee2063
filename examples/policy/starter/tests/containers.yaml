- name: a tag or a digest pins an image
  steps:
    - type: Deployment
      inputs: {spec: {template: {spec: {containers: [{name: web, image: "nginx:1.27"}], initContainers: null}}}}
    - type: Pod
      inputs: {spec: {containers: [{name: web, image: "registry.example:5000/web:latest@sha256:0a1b"}]}}

- name: latest is refused
  steps:
    - type: Deployment
      inputs: {spec: {template: {spec: {containers: [{name: web, image: "nginx:latest"}]}}}}
  breaks: [no-latest-tag]
  says: pin nginx:latest

- name: a registry's port is not a tag
  steps:
    - type: CronJob
      inputs: {spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: job, image: "registry.example:5000/job"}]}}}}}}
  breaks: [no-latest-tag]

- name: a privileged init container is refused
  steps:
    - type: DaemonSet
      inputs:
        spec:
          template:
            spec:
              initContainers: [{name: tune, image: "busybox:1.37", securityContext: {privileged: true}}]
              containers: [{name: agent, image: "agent:2", securityContext: null}]
  breaks: [no-privileged-container]
  says: tune

- name: what breaks the rules can be deleted
  steps:
    - type: Pod
      action: delete
      old: {spec: {containers: [{name: web, image: nginx}]}}
