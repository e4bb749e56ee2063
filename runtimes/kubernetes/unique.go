package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// heldError says which Service has a value that only one in the cluster can have.
type heldError struct {
	value  string
	holder object.Ref
	// ours says that the holder is the stack's, and yielding that the input has it give
	// the value up.
	ours, yielding bool
}

func (e *heldError) Error() string {
	way := "choose another, or free it there"
	switch {
	case e.yielding:
		way = "this run frees it, so make this one depend on that"
	case e.ours:
		way = fmt.Sprintf("if this one takes its place, delete that first with 'reckon destroy --target %s'", e.holder.Key())
	}
	return fmt.Sprintf("%s is held by %s; %s", e.value, e.holder.Key(), way)
}

// isYielding reports whether a write failed over a value that this run frees.
func isYielding(err error) bool {
	held, ok := errors.AsType[*heldError](err)
	return ok && held.yielding
}

// uniqueValues describes the values of a Service that no other can share.
func uniqueValues(service object.Object) []string {
	var values []string
	ports := []int64{object.Int(service, "spec", "healthCheckNodePort")}
	for _, port := range object.List(service, "spec", "ports") {
		ports = append(ports, object.Int(port, "nodePort"))
	}
	for _, port := range ports {
		if port != 0 {
			values = append(values, fmt.Sprint("the node port ", port))
		}
	}
	for _, address := range clusterIPs(service) {
		if address != headless {
			values = append(values, "the cluster IP "+address)
		}
	}
	return values
}

// headless is the cluster IP of a Service that has no address.
const headless = "None"

func clusterIPs(service object.Object) []string {
	addresses := []string{object.String(service, "spec", "clusterIP")}
	for _, address := range object.List(service, "spec", "clusterIPs") {
		addresses = append(addresses, object.String(address))
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return address == "" })
}

func isAllocated(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated")
}

// nameHolder turns a refusal over a value that is already allocated into an error that
// names its holder, which the server does not. Any other error is returned as it is.
func (w *write) nameHolder(ctx context.Context, refusal error) error {
	if !isAllocated(refusal) || w.ref.Kind != object.Service {
		return refusal
	}
	services, err := w.cluster.List(ctx, api.Query{Collection: api.Collection{Resource: w.Resource}}, 0)
	if apierrors.IsForbidden(err) {
		services, _ = w.cluster.List(ctx, api.Query{Collection: w.Collection}, 0)
	}
	for _, service := range services {
		holder := w.ref
		holder.Namespace = object.String(service, "metadata", "namespace")
		holder.Name = object.Name(service)
		for _, value := range uniqueValues(service) {
			if holder == w.ref || !slices.Contains(uniqueValues(w.want), value) {
				continue
			}
			wanted := w.expected(holder)
			return &heldError{
				value: value, holder: holder,
				ours:     w.stamped(object.Annotation(service, object.StampAnnotation)),
				yielding: wanted != nil && w.isChanging(holder) && !slices.Contains(uniqueValues(wanted), value),
			}
		}
	}
	return refusal
}
