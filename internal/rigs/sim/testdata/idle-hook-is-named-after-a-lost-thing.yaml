# A hook that is not due has the name of a thing that was deleted by hand.
steps:
  - run: apply
    input:
      - {id: job, kind: named, name: job}
  - someone: deletes
    input:
      - {kind: named, name: job}
  - run: apply
    input:
      - {id: hook, kind: named, name: job, hook: [pre-install]}
