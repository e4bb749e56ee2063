# A targeted run records what it needs, though the rename of that is left out.
steps:
  - run: apply
    input:
      - {id: r7, kind: named, name: n7}
  - run: apply
    target: r5
    input:
      - {id: r0, kind: named, name: n7}
      - {id: r5, kind: named, name: n4, mounts: n7}
  - run: destroy
