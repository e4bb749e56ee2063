apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
  annotations:
    reckon/depends-on: statefulset.apps/shop/database
spec:
  template:
    metadata:
      annotations:
        testcluster/delay: 4s # how long it takes on the demo's cluster, where no container runs
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: postgres:17
          command: [psql, -h, database, -U, postgres, -c, "create table orders (id serial primary key)"]
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: database, key: POSTGRES_PASSWORD}
