# An automatic rollback that is killed still knows the password which the failed apply brought.
steps:
  - run: apply
    input:
      - {id: db, kind: cloud}
      - {id: web, kind: named, name: web}
  - someone: rotates-password
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: db, kind: cloud, value: new}
      - {id: web, kind: named, name: web, value: bad, after: [db]}
