# An undo's hook does not delete an adopted thing of its name.
steps:
  - run: apply
    input:
      - {id: r6, kind: named, name: n7, hook: [pre-install, pre-upgrade, pre-rollback, pre-delete, pre-test], deleteOnSuccess: true}
  - someone: makes
    input:
      - {kind: named, name: n7}
  - run: apply
    adopt: true
    rollbackOnFailure: true
    input:
      - {id: r4, kind: named, name: n3, value: bad}
      - {id: r0, kind: named, name: n7}
