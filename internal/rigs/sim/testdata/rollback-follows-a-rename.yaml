# Going back across a rename renames back.
steps:
  - run: apply
    input:
      - {id: old, kind: cloud}
      - {id: note, kind: file, name: note}
  - run: apply
    input:
      - {id: new, kind: cloud, formerly: [old]}
      - {id: memo, kind: file, name: note, formerly: [note]}
  - run: rollback
    back: 1
