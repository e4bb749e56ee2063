# Without a refresh, an object that has the stack's stamp and no record can be replaced.
steps:
  - run: apply
    input:
      - {id: old, kind: volume, name: data}
  - run: forget
    target: old
  - run: apply
    noRefresh: true
    input:
      - {id: new, kind: volume, name: data, shape: large}
