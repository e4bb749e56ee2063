# A resource whose name is not known yet does not adopt someone else's object under its old one.
steps:
  - run: apply
    input:
      - {id: r7, kind: named, name: n7}
  - run: apply
    source: api
    input:
      - {id: r3, kind: named, name: n6}
      - {id: r6, kind: volume, name: n3}
      - {id: r7, kind: named, name: n7, nameFrom: r6}
  - run: apply
    stack: b
    adopt: true
    input:
      - {id: r8, kind: named, name: n6}
      - {id: r3, kind: named, name: n7}
