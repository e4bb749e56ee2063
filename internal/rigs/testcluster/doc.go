// Package testcluster runs a real Kubernetes control plane on loopback for
// tests, the benchmark and the demo: etcd, kube-apiserver and
// kube-controller-manager, with a stand-in for everything that runs on a node.
//
// A test package shares one cluster, started on first use:
//
//	func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }
//
//	func TestSomething(t *testing.T) {
//		c := testcluster.Shared(t)
//		namespace := c.Namespace(t)
//		proxy := c.Proxy(t) // counts requests and injects faults
//	}
//
// # Pods
//
// No container runs. The stand-in binds each Pod to its one node and writes the
// status that a kubelet would, so the real controllers drive real rollouts and
// Jobs. A Pod behaves as its [BehaviorAnnotation] says, or else as the tag of
// one of its images does (for example "web:crash"):
//
//	ready       running and ready; the default
//	complete    exits 0; the default when the restart policy is not Always
//	slow        the default, after DelayAnnotation or two seconds
//	unready     running but never ready or finished, until the annotation changes
//	pending     bound, and nothing more
//	crash       CrashLoopBackOff; with the restart policy Never, the same as fail
//	fail        exits 1
//	pull-error  ImagePullBackOff, for an image that does not exist
//	throttled   ErrImagePull, for a kubelet that is pulling too many
//
// A Pod's log is its [LogAnnotation], or else one line that names the container.
// A LoadBalancer Service and an Ingress get an address from a range reserved for
// documentation, and a claim that names no storage class gets a volume, unless
// their behavior is "pending".
//
// # Nothing leaves the machine
//
// An API server dials Service, Pod and node addresses for webhooks, aggregated
// APIs and logs. All such traffic goes to a Unix socket, where the stand-in
// serves logs and refuses the rest.
package testcluster
