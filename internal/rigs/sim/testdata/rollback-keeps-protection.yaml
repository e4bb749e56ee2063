# Going back to a run that had no protection does not lift today's.
steps:
  - run: apply
    input:
      - {id: db, kind: database, name: orders, shape: latin1}
  - run: apply
    input:
      - {id: db, kind: database, name: orders, shape: utf8}
  - run: apply
    input:
      - {id: db, kind: database, name: orders, shape: utf8, protect: true}
  - run: rollback
    back: 2
