image: nginx
tag: "1.27"
replicas: 1
# env holds the service's environment variables.
env: {}
# databasePassword is kept in a Secret. Production's comes from a SOPS file.
databasePassword: development
