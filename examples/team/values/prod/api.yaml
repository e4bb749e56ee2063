replicas: 2
env:
  LOG_LEVEL: warn
