# The old database stays if the one that was to follow it cannot be made.
steps:
  - run: apply
    input:
      - {id: old, kind: database, name: orders}
  - run: apply
    continueOnError: true
    input:
      - {id: new, kind: database, name: orders}
