# A run that a policy forbade has no input, so there is nothing to resume if it is killed.
steps:
  - run: apply
    input:
      - {id: r4, kind: generated}
  - run: apply
    forbid: replace
    input:
      - {id: r4, kind: generated, shape: s0}
    tries: [{crash: 1}]
    finisher: resume
