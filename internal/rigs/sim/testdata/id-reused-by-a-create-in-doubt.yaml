# A delete has landed unseen, and a create in doubt has taken its id. The delete is not sent again.
steps:
  - run: apply
    stack: b
    input:
      - {id: r5, kind: database, name: n1}
      - {id: r2, kind: database, name: n0}
      - {id: r1, kind: database, name: n4}
  - run: destroy
    stack: b
  - run: apply
    stack: b
    input:
      - {id: r5, kind: database, name: n0}
      - {id: r1, kind: database, name: n4, shape: s0}
  - run: rollback
    stack: b
    back: 1
    tries: [{crash: 5}, {crash: 5, answer: true}, {stall: 6}]
    dice: 960
