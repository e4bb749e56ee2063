# A destroyed stack runs no test hook.
steps:
  - run: apply
    input:
      - {id: r6, kind: named, name: n7, hook: [pre-upgrade, pre-rollback, pre-delete, pre-test]}
      - {id: r2, kind: named, name: n3}
  - run: destroy
  - someone: makes
    input:
      - {kind: named, name: n7}
  - run: test
    adopt: true
