// Package kubernetes is the runtime for objects in Kubernetes clusters.
//
// Every write has a precondition: a create fails if anything stands in its place,
// and an update or a delete names the UID that it means, and the resource version at
// which that object was last seen to be the stack's. A request that lands late can
// therefore harm nothing newer.
//
// An object belongs to a stack if it bears the journal's stamp in the annotation
// reckon/stamp, or if the journal holds its UID and no other stack has stamped it
// since. The label reckon/stack only narrows lists and watches.
//
// Looks are batched by kind and namespace, and read metadata alone where that
// settles the question. Waits share one watch for each kind and namespace. Planning
// sends dry runs and nothing else.
//
// A resource's Inputs are its manifest. Its Config is empty for the cluster that
// [Options] names, or has any of these strings:
//
//	cluster            a name that prefixes the key; alone, it also names the context
//	kubeconfig         the path of a kubeconfig
//	kubeconfigContent  the text of a kubeconfig
//	context            a context of the kubeconfig
package kubernetes
