name: starter
version: 1.0.0
description: Four rules that most clusters want. Copy the folder and add your own.

settings:
  maxDeletions:
    type: integer
    description: The most objects that one run may delete or replace.
    default: 10
    minimum: 0

rules:
  - name: no-latest-tag
    description: Pin each image to a tag other than latest, or to a digest.
    types: &workloads [Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob]
    let:
      pod: &pod >-
        resource.inputs.?spec.jobTemplate.spec.template.spec
        .or(resource.inputs.?spec.template.spec).or(resource.inputs.?spec).orValue({})
      containers: &containers >-
        ["containers", "initContainers", "ephemeralContainers"]
        .filter(field, field in pod && pod[field] != null).map(field, pod[field]).flatten()
      # An image with no tag is latest too. A colon before the last slash is a port.
      loose: >-
        containers.filter(c, has(c.image) && !c.image.contains("@") &&
        (c.image.endsWith(":latest") || !c.image.matches(":[^/]+$")))
    require: size(loose) == 0
    message: '"pin " + loose.map(c, c.image).join(", ") + " to a tag other than latest, or to a digest"'

  - name: no-privileged-container
    description: No container may be privileged.
    types: *workloads
    let:
      pod: *pod
      containers: *containers
      privileged: containers.filter(c, c.?securityContext.?privileged.orValue(false) == true)
    require: size(privileged) == 0
    message: '"the container " + privileged.map(c, c.name).join(", ") + " is privileged"'

  - name: no-deleted-claim
    description: Deleting or replacing a claim can destroy its data.
    types: [PersistentVolumeClaim]
    actions: [delete, replace]
    require: "false"

  - name: max-deletions
    description: The run deletes too much at once.
    scope: plan
    let:
      deletions: size(steps.filter(s, s.action in ["delete", "replace"] && s.hook == ""))
    require: deletions <= settings.maxDeletions
    message: '"the plan deletes or replaces %d objects, and the limit is %d".format([deletions, settings.maxDeletions])'
