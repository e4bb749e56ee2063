# A hook whose name someone else has is refused, or adopts it when told to.
steps:
  - someone: makes
    input:
      - {kind: named, name: job}
  - run: apply
    input: &input
      - {id: hook, kind: named, name: job, hook: [pre-install, post-install, pre-delete]}
  - run: apply
    adopt: true
    input: *input
