// Package keys matches what people type against resource keys.
//
// A pattern is a whole key, or a short form of a Kubernetes key in which the
// cluster, the group and the namespace may be left out and the kind may be
// abbreviated as for kubectl: "deploy/web". In a pattern, * stands for any text
// and ? for any one character.
package keys

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reckon/reckon/journal/resource"
)

var abbreviations = map[string]string{
	"configmap": "cm", "cronjob": "cj", "customresourcedefinition": "crd", "daemonset": "ds",
	"deployment": "deploy", "endpoints": "ep", "horizontalpodautoscaler": "hpa", "ingress": "ing",
	"limitrange": "limits", "namespace": "ns", "networkpolicy": "netpol", "persistentvolume": "pv",
	"persistentvolumeclaim": "pvc", "pod": "po", "poddisruptionbudget": "pdb", "priorityclass": "pc",
	"replicaset": "rs", "replicationcontroller": "rc", "resourcequota": "quota", "service": "svc",
	"serviceaccount": "sa", "statefulset": "sts", "storageclass": "sc",
}

// forms lists every way to type key, in lower case apart from the key itself.
func forms(key resource.Key) []string {
	all := []string{string(key)}
	head, rest, ok := strings.Cut(strings.ToLower(string(key)), "/")
	if !ok {
		return all
	}
	clusters := []string{""}
	if cluster, after, ok := strings.Cut(head, ":"); ok {
		clusters = append(clusters, cluster+":")
		head = after
	}
	kind, _, _ := strings.Cut(head, ".")
	kinds := []string{head, kind, kind + "s", cmp.Or(abbreviations[kind], kind)}
	name := rest[strings.LastIndex(rest, "/")+1:]
	for _, cluster := range clusters {
		for _, k := range kinds {
			all = append(all, cluster+k+"/"+rest, cluster+k+"/"+name)
		}
	}
	return all
}

// Index maps each short form to the keys that have it.
type Index map[string][]resource.Key

// NewIndex indexes distinct keys, for a caller with many names to look up.
func NewIndex(among iter.Seq[resource.Key]) Index {
	index := Index{}
	for key := range among {
		for _, form := range forms(key)[1:] {
			// Several forms of one key can be the same.
			found := index[form]
			if len(found) == 0 || found[len(found)-1] != key {
				index[form] = append(found, key)
			}
		}
	}
	return index
}

// Find returns the keys that name is short for, sorted. It knows no wildcards.
func (x Index) Find(name string) []resource.Key {
	return slices.Sorted(slices.Values(x[strings.ToLower(name)]))
}

// Match returns the keys that pattern names, in their given order. A pattern that
// names none is an error that suggests the nearest.
func Match(pattern string, among []resource.Key) ([]resource.Key, error) {
	if slices.Contains(among, resource.Key(pattern)) {
		return []resource.Key{resource.Key(pattern)}, nil
	}
	glob := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	re, err := regexp.Compile("(?is)^" + glob + "$")
	if err != nil {
		return nil, fmt.Errorf("%q is not a key or a pattern: %w", pattern, err)
	}
	var found []resource.Key
	for _, key := range among {
		if slices.ContainsFunc(forms(key), re.MatchString) {
			found = append(found, key)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%q matches no resource%s", pattern, Suggest(pattern, among))
	}
	return found, nil
}

// One is like [Match] for a pattern that must name exactly one key.
func One(pattern string, among []resource.Key) (resource.Key, error) {
	found, err := Match(pattern, among)
	if err != nil {
		return "", err
	}
	slices.Sort(found)
	found = slices.Compact(found)
	if len(found) > 1 {
		return "", fmt.Errorf("%q matches %d resources; name one, such as %s", pattern, len(found), list(found[:min(len(found), 5)]))
	}
	return found[0], nil
}

// Suggest returns a clause that names the keys nearest to text, or "" if there
// are no keys.
func Suggest(text string, among []resource.Key) string {
	distance := make(map[resource.Key]int, len(among))
	var near []resource.Key
	for _, key := range among {
		if _, seen := distance[key]; seen {
			continue
		}
		best := len(text) + len(key)
		for _, form := range forms(key) {
			best = min(best, levenshtein.ComputeDistance(text, form))
		}
		distance[key] = best
		near = append(near, key)
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortFunc(near, func(a, b resource.Key) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	// It names at most three, and none that is much further off than the nearest.
	near = near[:min(len(near), 3)]
	furthest := distance[near[0]] + 2
	near = slices.DeleteFunc(near, func(k resource.Key) bool { return distance[k] > furthest })
	return " (nearest: " + list(near) + ")"
}

func list(keys []resource.Key) string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = string(k)
	}
	return strings.Join(names, ", ")
}
