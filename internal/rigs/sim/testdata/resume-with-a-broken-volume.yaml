# A resume may not replace a broken volume, so it holds what needs that too.
steps:
  - run: apply
    input:
      - {id: r1, kind: volume, name: n8}
      - {id: r7, kind: volume, name: n4, valueFrom: r1}
    tries: [{}]
    finisher: resume
    faults: 30
    dice: 132
