# Without a refresh, the delete of a database that has gone does not strike a new one of its name.
steps:
  - run: apply
    input:
      - {id: r2, kind: database, name: n3}
  - someone: deletes
    input:
      - {id: r0, kind: database, name: n3}
  - run: apply
    noRefresh: true
    input:
      - {id: r2, kind: database, name: n7}
      - {id: r0, kind: database, name: n3, declared: true}
