# A create that lands late, under a name that a finished hook has now, is pruned.
steps:
  - run: apply
    input:
      - {id: r3, kind: named, name: n0, mounts: n6}
      - {id: r1, kind: named, name: n6}
      - {id: r5, kind: named, name: n4, hook: [pre-install, pre-upgrade, pre-rollback], deleteOnSuccess: true}
    tries: [{crash: 2}, {crash: 8}, {crash: 9}, {crash: 7}, {crash: 1}, {crash: 2}, {crash: 4}, {stall: 3}, {crash: 3}]
    dice: 368
  - run: apply
    exclude: r1
    input:
      - {id: r1, kind: named, name: n6}
      - {id: r5, kind: named, name: n0, hook: [pre-install, pre-upgrade, pre-rollback], deleteOnSuccess: true}
