# A saved plan that only replaces is not stale after a crash.
steps:
  - run: apply
    input: &input
      - {id: db, kind: cloud}
      - {id: web, kind: named, name: web}
  - run: apply
    saved: true
    replace: web
    input: *input
