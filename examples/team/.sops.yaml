creation_rules:
  - path_regex: \.enc\.yaml$
    age: age107mm0csyadu5edufjv33wu09dx0tlxje0yvwz9cnx62t44sd7sxqw6z3uf
