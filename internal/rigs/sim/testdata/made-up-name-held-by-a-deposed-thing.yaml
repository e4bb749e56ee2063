# Replacing a generated thing back and forth, with the old one held up by a dependent.
steps:
  - run: apply
    input: &first
      - {id: job, kind: generated}
      - {id: user, kind: named, name: user, valueFrom: job}
  - run: apply
    replace: job
    input:
      - {id: job, kind: generated}
      - {id: user, kind: named, name: user, valueFrom: job, value: bad}
  - run: apply
    replace: job
    input: *first
