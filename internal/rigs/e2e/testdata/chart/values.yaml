tag: "1"
pages: 1
limit: 1000000
extra: true
