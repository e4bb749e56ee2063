package fields

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// keyedList is a list in which a key may come twice, though a server-side apply refuses
// that. Kubernetes itself refuses repeats in all other keyed lists.
type keyedList struct {
	pattern Pattern
	keyOf   func(element any) string
}

func byField(name string) func(any) string {
	return func(element any) string { return object.String(element, name) }
}

func byPort(port any) string {
	return fmt.Sprint(object.Get(port, "containerPort"), "/", cmp.Or(object.String(port, "protocol"), defaultProtocol))
}

func byValue(element any) string { return fmt.Sprint(element) }

var podLists = []keyedList{
	{Pattern{"containers", "*", "env"}, byField("name")},
	{Pattern{"containers", "*", "ports"}, byPort},
	{Pattern{"initContainers", "*", "env"}, byField("name")},
	{Pattern{"initContainers", "*", "ports"}, byPort},
	{Pattern{"imagePullSecrets"}, byField("name")},
	{Pattern{"hostAliases"}, byField("ip")},
}

// podSpecs says where each built-in kind has the spec of its Pods.
var podSpecs = map[object.Kind]Pattern{
	object.Pod:         {"spec"},
	"podtemplate":      {"template", "spec"},
	object.CronJob:     {"spec", "jobTemplate", "spec", "template", "spec"},
	object.DaemonSet:   {"spec", "template", "spec"},
	object.Deployment:  {"spec", "template", "spec"},
	object.Job:         {"spec", "template", "spec"},
	object.ReplicaSet:  {"spec", "template", "spec"},
	object.Replication: {"spec", "template", "spec"},
	object.StatefulSet: {"spec", "template", "spec"},
}

// PodSpecPath returns where a built-in kind has the spec of its Pods, or nil.
func PodSpecPath(kind object.Kind) []string { return slices.Clone(podSpecs[kind]) }

func keyedListsOf(kind object.Kind) []keyedList {
	lists := []keyedList{{Pattern{"metadata", "finalizers"}, byValue}}
	if kind == object.ServiceAccount {
		return append(lists, keyedList{Pattern{"secrets"}, byField("name")})
	}
	spec := podSpecs[kind]
	if spec != nil {
		for _, list := range podLists {
			lists = append(lists, keyedList{slices.Concat(spec, list.pattern), list.keyOf})
		}
	}
	return lists
}

// repeat is a list of one object that has a key more than once.
type repeat struct {
	path     resource.Path
	elements []any
	keyOf    func(any) string
}

// lastOfEach returns the last element of each key.
func (r repeat) lastOfEach() []any {
	seen := map[string]bool{}
	var last []any
	for _, element := range slices.Backward(r.elements) {
		key := r.keyOf(element)
		if !seen[key] {
			seen[key] = true
			last = append(last, element)
		}
	}
	slices.Reverse(last)
	return last
}

func repeatsIn(o object.Object) []repeat {
	var repeats []repeat
	for _, list := range keyedListsOf(object.KindOf(o)) {
		for _, path := range list.pattern.Select(o) {
			value, _ := resource.Lookup(o, path)
			r := repeat{path, object.List(value), list.keyOf}
			if len(r.lastOfEach()) < len(r.elements) {
				repeats = append(repeats, r)
			}
		}
	}
	return repeats
}

// HasRepeats reports whether a list of o has a key more than once.
func HasRepeats(o object.Object) bool { return len(repeatsIn(o)) > 0 }

// WithoutRepeats returns a manifest that a server-side apply takes in the place of want.
// It need not mean the same: a later variable can refer to an earlier one of its name.
func WithoutRepeats(want object.Object) object.Object {
	for _, r := range repeatsIn(want) {
		want = object.Map(edit(want, r.path, r.lastOfEach(), false))
	}
	return want
}

// RestoreRepeats puts the repeats of want back into the result of applying it without them.
func RestoreRepeats(applied, want object.Object) object.Object {
	for _, r := range repeatsIn(want) {
		value, _ := resource.Lookup(applied, r.path)
		applied = object.Map(edit(applied, r.path, withOthers(r.elements, object.List(value), r.keyOf), false))
	}
	return applied
}
