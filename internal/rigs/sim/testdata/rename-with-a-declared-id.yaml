# A new id for the same declared id is a rename.
steps:
  - run: apply
    input:
      - {id: old, kind: database, name: orders, declared: true}
  - run: apply
    adopt: true
    input:
      - {id: new, kind: database, name: orders, declared: true}
