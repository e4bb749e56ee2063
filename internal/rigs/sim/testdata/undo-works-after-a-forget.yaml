# What has been forgotten since the last apply does not hold up the automatic rollback.
steps:
  - run: apply
    input:
      - {id: web, kind: named, name: web}
      - {id: db, kind: database, name: orders, declared: true}
  - run: forget
    target: db
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: web, kind: named, name: web, value: bad}
