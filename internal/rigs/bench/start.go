package main

// version is the case that does nothing but start the program.
const version = "version"

// startSuite times the commands that are nearly all start-up.
func (b *bench) startSuite() (suite, error) {
	steps := func(at *site) ([]step, error) {
		at.env = append(at.env, "RECKON_STACK=small")
		return []step{
			at.prints(create, "unchanged", b.reckon, "apply", "-y", "-f", "spec.yaml"),
			at.prints(version, "reckon", b.reckon, "version"),
			at.prints(status, "value-0", b.reckon, "status"),
		}, at.write("spec.yaml", valueSpec(1, 1))
	}
	return suite{
		title:      "A stack of one value",
		cluster:    noCluster,
		contenders: []contender{{tool: "reckon", steps: steps}},
	}, nil
}
