# An undo that has made a lost thing anew does not do so again.
steps:
  - run: apply
    input:
      - {id: r0, kind: cloud}
  - someone: deletes
    input:
      - {id: r0, kind: cloud}
  - someone: rotates-password
  - run: apply
    move: true
    rollbackOnFailure: true
    input:
      - {id: r0, kind: cloud, value: bad}
      - {id: r1, kind: cloud}
    tries: [{interrupt: 20}]
