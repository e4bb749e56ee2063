# A rollback takes back what a replacement let go of, and keeps it retained.
steps:
  - run: apply
    input:
      - {id: r7, kind: named, name: n4}
  - run: apply
    input:
      - {id: r8, kind: named, name: n4}
  - run: rollback
    back: 1
  - run: apply
    input:
      - {id: r7, kind: named, name: n2, retain: true}
  - run: rollback
    back: 1
