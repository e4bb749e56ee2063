# A protected thing whose create lands late can be forgotten.
steps:
  - run: apply
    input:
      - {id: r7, kind: generated, protect: true}
    tries: [{crash: 3}]
    giveUp: true
  - run: apply
    input:
      - {id: r8, kind: generated}
