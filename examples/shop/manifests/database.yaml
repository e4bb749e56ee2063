apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: shop
stringData:
  POSTGRES_PASSWORD: example-only
---
apiVersion: v1
kind: Service
metadata:
  name: database
  namespace: shop
spec:
  clusterIP: None
  selector: {app: database}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
  namespace: shop
spec:
  serviceName: database
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database}
    spec:
      containers:
        - name: postgres
          image: postgres:17
          envFrom: [{secretRef: {name: database}}]
          readinessProbe:
            exec: {command: [pg_isready, -h, localhost]}
