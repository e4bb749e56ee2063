version: 1
project: shop
defaultStack: dev
sources:
  - {name: app, path: manifests}
stacks:
  dev:
    recipients:
      - age16dhxrg949ldmwvqg5adh4wk2npvss090l0hy77wx727pzj2l99zqxgwnvd
    secrets:
      password: YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA2eEFvVExtdVJRQVlrbVhjdnNybWJFVUtnMzhyd0k4YlpTcC80OVVBd213CnVSMFV1bmFyMGxaK3hVaUdRQlR6S3FjWXEyN2daTitDT0hrcmpwYTN4R3cKLS0tIFVFRG5zTVNxK05lTlhDYlVFQ1ZPeEcyZkxPN1kvYmtqeGZySGRIdDFZQ00KlfgpFnPCtpFJzf58NR9vRC2WfLFT/i8g6TiPHau7WQE9ufAlxkI=
