# The plan of an import says when the stack has the thing under another id.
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
