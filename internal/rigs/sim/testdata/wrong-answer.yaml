# An answer that names another database, which the next plan would drop, is refused.
steps:
  - run: apply
    tries: [{crash: 4}]
    answers: wrong-id
    input:
      - {id: db, kind: database, name: orders}
