# A protected thing that the failed apply made does not keep the bad release in place.
steps:
  - run: apply
    input:
      - {id: web, kind: named, name: web}
  - run: apply
    rollbackOnFailure: true
    input:
      - {id: db, kind: cloud, protect: true}
      - {id: web, kind: named, name: web, value: bad, after: [db]}
