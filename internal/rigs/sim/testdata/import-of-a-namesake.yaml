# A namesake on another server is not taken for the stack's own.
steps:
  - run: apply
    input:
      - {id: r5, kind: database, name: n8}
  - someone: makes
    input:
      - {kind: database, name: n8, server: 1}
  - run: apply
    input:
      - {id: r7, kind: database, name: n7, value: bad}
  - run: import
    input:
      - {id: r5, kind: database, name: n8, server: 1}
