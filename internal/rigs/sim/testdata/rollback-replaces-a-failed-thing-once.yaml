# A rollback that is killed after replacing a failed thing goes on with the replacement.
steps:
  - run: apply
    noWait: true
    input:
      - {id: job, kind: generated}
  - someone: breaks
    input:
      - {id: job, kind: generated}
  - run: rollback
    tries: [{}]
    giveUp: true
  - run: rollback
