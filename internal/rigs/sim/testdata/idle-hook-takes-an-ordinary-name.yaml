# A hook that is not due does not keep the ordinary thing whose name it has taken.
steps:
  - run: apply
    input:
      - {id: job, kind: named, name: job}
      - {id: web, kind: named, name: web}
  - run: apply
    input:
      - {id: hook, kind: named, name: job, hook: [pre-install]}
      - {id: web, kind: named, name: web}
