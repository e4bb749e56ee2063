# An automatic rollback leaves what was imported since the last apply.
steps:
  - run: apply
    input:
      - {id: web, kind: named, name: web}
  - run: import
    input:
      - {id: db, kind: database, name: orders}
  - run: apply
    rollbackOnFailure: true
    allowDelete: true
    input:
      - {id: web, kind: named, name: web}
      - {id: db, kind: database, name: orders}
      - {id: boom, kind: command, value: bad}
