# Writing what is unchanged does not defer a read, and so replace what is built on it.
steps:
  - run: apply
    input: &input
      - {id: base, kind: named, name: base}
      - {id: read, kind: data, after: [base]}
      - {id: db, kind: cloud, shapeFrom: read}
  - run: apply
    applyUnchanged: true
    input: *input
