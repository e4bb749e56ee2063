# An automatic rollback never deletes what the apply adopted, on a second try either.
steps:
  - run: apply
    input:
      - {id: web, kind: named, name: web}
  - someone: makes
    input:
      - {kind: named, name: theirs}
  - run: apply
    adopt: true
    rollbackOnFailure: true
    tries: [{}]
    input:
      - {id: web, kind: named, name: web}
      - {id: theirs, kind: named, name: theirs}
      - {id: boom, kind: command, value: bad, after: [theirs]}
