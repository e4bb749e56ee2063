# Of two records of one database, neither is replaced before both are deleted.
steps:
  - run: apply
    input:
      - {id: r6, kind: database, name: n4}
      - {id: r7, kind: database, name: n8, shapeFrom: r6}
  - run: import
    input:
      - {id: r3, kind: database, name: n8}
  - run: apply
    input:
      - {id: r3, kind: database, name: n8}
      - {id: r7, kind: database, name: n7}
    dice: 879
