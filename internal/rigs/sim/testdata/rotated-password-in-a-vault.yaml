# A password that is looked up is read afresh by a refresh and by a destroy.
vault: true
steps:
  - run: apply
    input:
      - {id: db, kind: database, name: orders}
  - someone: rotates-password
  - run: refresh
  - run: destroy
