# Your copy of the image that "make dist" has a Containerfile for. It is required.
image: ""
replicas: 2

# Patterns of the stacks that the agents work on. At least one is required.
stacks: []
# Who the agents act for, in git's allowed_signers format. It must list the agents' own key too.
signers: ""
# A Secret of this namespace that holds the agents' private SSH key, under "key".
signKeySecret: reckon-agent-key

maxAge: 24h
# The pause between checks for drift, such as 10m. By default there are none.
driftEvery: ""

# The agents get this ClusterRole in each of the namespaces that the stacks deploy to.
deploy:
  clusterRole: admin
  namespaces: []

# More for the container, such as a cloud's credentials or RECKON_NATS. If the stacks' key is not
# kept with the state, give it here as RECKON_KEY.
env: []
resources:
  requests: {cpu: 50m, memory: 128Mi}
