# A hook's create lands late, and is taken for that of an earlier moment. A destroy still removes it.
steps:
  - run: apply
    input:
      - {id: r6, kind: named, name: n1}
  - run: apply
    input:
      - {id: r5, kind: named, name: n2}
      - {id: r4, kind: named, name: n4, hook: [pre-upgrade, pre-delete, pre-test]}
    tries: [{crash: 6}]
  - run: destroy
    tries: [{crash: 4}, {crash: 5}, {crash: 9}, {}, {}]
    faults: 10
    dice: 778
