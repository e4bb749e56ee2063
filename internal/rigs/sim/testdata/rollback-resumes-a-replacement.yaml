# A rollback that was cut short does not bring back the object that it had deposed.
steps:
  - run: apply
    input:
      - {id: r2, kind: cloud, createFirst: true}
  - run: rollback
    replace: r2
    tries: [{crash: 8}, {crash: 2}]
