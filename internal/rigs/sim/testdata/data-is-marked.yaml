# The plan marks the replacement and the removal of what holds data.
steps:
  - run: apply
    input:
      - {id: db, kind: database, name: orders}
      - {id: disk, kind: volume, name: disk}
  - run: apply
    input:
      - {id: db, kind: database, name: orders, shape: utf8}
