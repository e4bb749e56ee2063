- name: a claim can be updated
  steps:
    - {type: PersistentVolumeClaim, action: update, inputs: {}}

- name: a claim cannot be replaced
  steps:
    - {type: PersistentVolumeClaim, action: replace, inputs: {}}
  breaks: [no-deleted-claim]

- name: deletions up to the limit pass
  settings: {maxDeletions: 2}
  steps: &two
    - {type: ConfigMap, action: delete}
    - {type: ConfigMap, action: delete}

- name: one more is refused
  settings: {maxDeletions: 1}
  steps: *two
  breaks: [max-deletions]
  says: 2 objects, and the limit is 1
