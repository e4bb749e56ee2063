# An undo removes what the failed apply made, though the object that comes back is retained.
steps:
  - run: apply
    input:
      - {id: r6, kind: database, name: n2, declared: true, retain: true}
      - {id: r2, kind: named, name: n1}
  - run: apply
    adopt: true
    rollbackOnFailure: true
    input:
      - {id: r5, kind: cloud}
      - {id: r3, kind: generated, hook: [pre-upgrade, pre-rollback, pre-delete, pre-test]}
      - {id: r6, kind: database, name: n2, declared: true, shapeFrom: r5}
      - {id: r2, kind: named, name: n1, valueFrom: r6}
    tries: [{crash: 1}, {crash: 1}, {crash: 8}, {}, {}]
    faults: 10
    dice: 881
