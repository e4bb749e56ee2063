region: us-east-1
# More settings of the provider, such as default_tags. Credentials come from the environment.
provider: {}

cidr: 10.0.0.0/16
# Each zone gets a subnet. Add new ones at the end, since a subnet's addresses follow its place here.
zones: [a, b]
ports: [80, 443]

logRetentionDays: 30
bucketActions: ["s3:GetObject", "s3:PutObject"]
# The provider sleeps for half a minute over a queue, so it is off unless it is wanted.
queue: false
