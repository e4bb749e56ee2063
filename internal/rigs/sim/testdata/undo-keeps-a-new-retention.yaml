# An automatic rollback does not take off a retention that was just added.
steps:
  - run: apply
    input:
      - {id: db, kind: database, name: orders}
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: db, kind: database, name: orders, retain: true}
      - {id: boom, kind: command, value: bad}
  - run: destroy
