# Without --move, a thing that is not found on another server is not made a second time.
steps:
  - run: apply
    input:
      - {id: db, kind: cloud}
  - run: apply
    input:
      - {id: db, kind: cloud, server: 1}
