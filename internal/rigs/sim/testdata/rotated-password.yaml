# What is removed after a rotation is reached with the password that its fellow has now.
steps:
  - run: apply
    input:
      - {id: old, kind: cloud}
  - someone: rotates-password
  - run: apply
    input:
      - {id: new, kind: cloud}
