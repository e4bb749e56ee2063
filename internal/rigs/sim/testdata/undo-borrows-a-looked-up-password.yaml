# An undo that borrows a password from a lookup resolves it.
steps:
  - run: apply
    input:
      - {id: r1, kind: cloud}
  - run: import
    input:
      - {id: r6, kind: cloud}
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: r6, kind: cloud, value: bad, shape: s1}
vault: true
