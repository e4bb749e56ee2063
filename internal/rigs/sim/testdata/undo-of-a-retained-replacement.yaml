# What a failed apply made is not retained by the rules of the object that comes back.
steps:
  - run: apply
    input:
      - {id: job, kind: generated, retain: true}
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: job, kind: generated, value: bad, shape: other}
