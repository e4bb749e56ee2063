# An automatic rollback deletes what the failed apply made on another server.
steps:
  - run: apply
    input:
      - {id: db, kind: cloud}
  - run: apply
    input:
      - {id: boom, kind: cloud, value: bad}
      - {id: db, kind: cloud, shape: other}
    continueOnError: true
  - run: apply
    move: true
    rollbackOnFailure: true
    continueOnError: true
    input:
      - {id: boom, kind: cloud, value: bad}
      - {id: db, kind: cloud, shape: other, server: 1}
