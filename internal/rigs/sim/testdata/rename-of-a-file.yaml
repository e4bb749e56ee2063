# Deleting the old id's file takes the new id's with it, which has to be made anew.
steps:
  - run: apply
    input:
      - {id: old, kind: file, name: note}
  - run: apply
    input:
      - {id: new, kind: file, name: link/note}
