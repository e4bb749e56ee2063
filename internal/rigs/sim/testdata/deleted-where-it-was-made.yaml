# A removed database is dropped on its own server, not on the one that its fellow has moved to.
steps:
  - run: apply
    input:
      - {id: app, kind: database, name: app}
      - {id: reports, kind: database, name: reports}
  - someone: makes
    input:
      - {kind: database, name: reports, server: 1}
  - run: apply
    move: true
    input:
      - {id: app, kind: database, name: app, server: 1}
