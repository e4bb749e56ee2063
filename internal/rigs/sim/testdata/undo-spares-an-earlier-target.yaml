# A targeted apply that fails does not undo an earlier one that succeeded.
steps:
  - run: apply
    input:
      - {id: web, kind: named, name: web}
  - run: apply
    target: db
    input: &both
      - {id: web, kind: named, name: web}
      - {id: db, kind: cloud}
      - {id: boom, kind: command, value: bad}
  - run: apply
    target: boom
    rollbackOnFailure: true
    input: *both
