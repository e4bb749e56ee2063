# A replacement whose declared id someone else has does not take their database after a crash.
steps:
  - run: apply
    input:
      - {id: db, kind: database, name: orders, declared: true}
  - someone: makes
    input:
      - {kind: database, name: billing, value: theirs}
  - run: apply
    input:
      - {id: db, kind: database, name: billing, declared: true}
