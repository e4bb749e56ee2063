// Package e2e tests the real reckon binary as its users run it. It holds only
// tests: a Go file for each topic, and a script for each scenario in testdata.
// They share one build of the binary and one control plane, each made on first use.
//
// Every test has its own home folder, and so its own state, key and kubeconfig.
// Nothing of the developer's environment reaches the binary but PATH.
//
// # Go tests
//
//	u := newUser(t).withCluster()
//	u.write("app.yaml", manifests)
//	u.ok("apply", "-s", "app", "-f", "app.yaml", "-y")
//	u.exits(2, "plan", "-s", "app", "-f", "other.yaml", "--exit-code")
//	p := u.start("destroy", "-s", "app", "-y"); p.waitFor("deleting"); p.kill()
//
// # Scripts
//
// Scripts are run by [github.com/rogpeppe/go-internal/testscript], with reckon on
// PATH and the repository in $REPO. "go test -run TestScripts/NAME -update"
// rewrites a script's expected files. These commands are added:
//
//	cluster                 point KUBECONFIG at a fresh $NAMESPACE of the shared
//	                        cluster, and put kubectl and helm on PATH
//	nats                    start a NATS server at $NATS_URL
//	s3                      point the AWS settings at MinIO, which has a fresh $BUCKET
//	postgres                start PostgreSQL server N, the next, at $PORTN with $DBPASSWORD
//	sql N STATEMENT         run a statement on that server, and print its rows
//	fill N DATABASE...      put data into databases
//	intact N DATABASE...    check that they still hold that data
//	databases N NAME...     check that the server has exactly these databases
//	blank                   move to an empty home folder, keeping KUBECONFIG
//	need NAME...            put pinned programs on PATH; "providers" stands for the mirror
//	exits CODE PROGRAM ...  like exec, but for any exit code
//	eventually PROGRAM ...  like exec, repeated until it succeeds, or with "!" until it fails
//	expand FILE...          replace each ${NAME} that is a variable of the script
//	writes N                check how many writes the cluster was sent since the last
//	                        check; N may be "any"
package e2e
