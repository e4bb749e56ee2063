# An object that the input no longer names is wanted as its own record says.
steps:
  - run: apply
    input:
      - {id: r0, kind: cloud, protect: true}
  - run: forget
    target: r0
  - run: import
    input:
      - {id: r0, kind: cloud}
  - run: apply
    input:
      - {id: r5, kind: database, name: n2}
