# A thing that the stack has under another id cannot be imported again.
steps:
  - run: apply
    input:
      - {id: r3, kind: cloud, secret: true}
  - run: apply
    input:
      - {id: r8, kind: cloud, secret: true, formerly: [r3]}
  - run: import
    input:
      - {id: r3, kind: cloud}
  - run: apply
    input:
      - {id: r3, kind: cloud}
      - {id: r8, kind: cloud, secret: true}
