# What a second stack has adopted is neither overwritten nor deleted by the first.
steps:
  - run: apply
    input:
      - {id: own, kind: named, name: own}
      - {id: shared, kind: named, name: shared}
  - run: apply
    stack: b
    adopt: true
    input:
      - {id: shared, kind: named, name: shared}
  - run: apply
    input:
      - {id: own, kind: named, name: own}
      - {id: shared, kind: named, name: shared, value: other}
  - run: apply
    input:
      - {id: own, kind: named, name: own}
