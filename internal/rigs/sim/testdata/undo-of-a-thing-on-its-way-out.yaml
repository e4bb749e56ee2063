# An undo makes anew what the failed apply began to delete.
steps:
  - run: apply
    input:
      - {id: r5, kind: volume, name: n8}
      - {id: r8, kind: generated, shape: s, parent: r5}
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: r8, kind: generated, value: bad, shape: s}
      - {id: r5, kind: volume, name: n8, shape: s2}
