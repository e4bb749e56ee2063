# The old config stays while the rollout that stops using it is stuck, on a second try too.
steps:
  - run: apply
    input:
      - {id: conf1, kind: named, name: conf1}
      - {id: web, kind: named, name: web, mounts: conf1}
  - run: apply
    continueOnError: true
    tries: [{}]
    input:
      - {id: conf2, kind: named, name: conf2}
      - {id: web, kind: named, name: web, mounts: conf2, value: bad}
