# A destroy that leaves a thing out keeps the lookup of its password.
steps:
  - run: apply
    stack: b
    input:
      - {id: r8, kind: database, name: n1}
  - run: destroy
    stack: b
    exclude: r8
  - run: refresh
    stack: b
vault: true
