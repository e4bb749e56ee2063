// Package annotation turns the annotations of reckon, Helm, Argo CD, Nelm and kapp
// into [resource.Rules]. It does no I/O.
//
// Each tool is a table with a row for each annotation. The tables are read in the
// order Helm, Argo CD, Nelm, kapp, reckon, and a later row overrides an earlier one,
// except that Argo CD's rows for hooks give way to Helm's. A key in a tool's domain
// that has no row gets a warning, or an error if it is ours.
package annotation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Options are the choices that hold for a whole input.
type Options struct {
	// Namespace is that of the objects that name none.
	Namespace string
	// Occasion says why a source is being rolled out.
	Occasion func(source string) resource.Occasion
	// WasOrdinary reports whether the stack's latest input has an object, and not as
	// a hook. Unchanged reports whether a source's input is as it was. Both may be nil.
	WasOrdinary func(h manifest.Head) bool
	Unchanged   func(source string) bool
	// UpdateStrategy is for objects that state none. It is one of kapp's words.
	UpdateStrategy string
	// ApplyIgnored and WaitIgnored override the annotations that would have an
	// object left alone, and not awaited.
	ApplyIgnored, WaitIgnored bool
}

// Result is an input once its annotations are rules.
type Result struct {
	// Objects lacks those that are not for this occasion, and has the outside
	// objects that others wait for.
	Objects            []*manifest.Object
	Problems, Warnings spec.Problems
}

// row is one annotation. A "*" in its key stands for any text.
type row struct {
	key string
	// read is nil for an annotation that asks nothing of us.
	read func(s *subject, value, wildcard string) error
}

// subject is an object whose annotations are being read.
type subject struct {
	*manifest.Object
	head    manifest.Head
	options *Options
	lifecycle
	dependencies []dependency
	external     map[string]manifest.Head
}

// notHonoured is what a row returns to have its annotation named in a warning.
type notHonoured string

func (n notHonoured) Error() string { return string(n) }

func ignored(why string) func(*subject, string, string) error {
	return func(*subject, string, string) error { return notHonoured(why) }
}

var rows = slices.Concat(helmRows, argoRows, nelmRows, kappRows, ownRows)

func (r row) match(key string) (wildcard string, ok bool) {
	prefix, suffix, wild := strings.Cut(r.key, "*")
	if !wild {
		return "", key == r.key
	}
	rest, hasPrefix := strings.CutPrefix(key, prefix)
	wildcard, hasSuffix := strings.CutSuffix(rest, suffix)
	return wildcard, hasPrefix && hasSuffix
}

func claimed(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	known := []string{Prefix, KappPrefix, argoPrefix, "helm.sh/", "werf.io/"}
	return slices.Contains(known, domain+"/") || strings.HasSuffix(domain, ".werf.io")
}

// Apply reads the annotations of every object. It changes the objects.
func Apply(objects []*manifest.Object, options Options) (result Result) {
	var subjects []*subject
	for _, o := range objects {
		s := &subject{Object: o, head: o.Head(), options: &options}
		if o.Runtime == spec.Kubernetes && options.UpdateStrategy != "" {
			_ = updateStrategy(s, options.UpdateStrategy, "") // the caller has checked it
		}
		s.readAll(&result)
		if s.settle(&result) {
			subjects = append(subjects, s)
			result.Objects = append(result.Objects, o)
		}
	}
	rankHooks(subjects)
	connect(subjects, options.Namespace, &result)
	return result
}

// setting is an annotation, or an extension of a Spec entry.
type setting struct {
	key  string
	node document.Node
	// row is its index in rows, or -1.
	row      int
	wildcard string
}

func (s *subject) settings() (found []setting) {
	add := func(key string, node document.Node) {
		set := setting{key: key, node: node, row: -1}
		for i, r := range rows {
			if wildcard, ok := r.match(key); ok {
				set.row = i
				set.wildcard = wildcard
				break
			}
		}
		found = append(found, set)
	}
	if s.Runtime == spec.Kubernetes {
		for key, value := range manifest.Annotations(s.Inputs) {
			if claimed(key) {
				add(key, s.Node.Get("metadata", "annotations", key).With(value))
			}
		}
	}
	for key := range manifest.Map(s.Extensions.Value) {
		if strings.HasPrefix(key, Prefix) {
			add(key, s.Extensions.Get(key))
		}
	}
	slices.SortStableFunc(found, func(a, b setting) int {
		if a.row != b.row {
			return a.row - b.row
		}
		return strings.Compare(a.key, b.key)
	})
	return found
}

func (s *subject) readAll(result *Result) {
	for _, set := range s.settings() {
		var err error
		own := strings.HasPrefix(set.key, Prefix)
		switch {
		case set.row < 0 && own:
			err = fmt.Errorf("there is no such rule; %s", document.Suggest(set.key, OwnKeys()))
		case set.row < 0:
			err = notHonoured("reckon does not know it")
		case rows[set.row].read != nil:
			err = rows[set.row].read(s, text(set.node.Value), set.wildcard)
		}
		if why, ok := errors.AsType[notHonoured](err); ok {
			result.Warnings.Addf(set.node.Pos(), s.ID, "%s is not honoured: %s", set.key, why)
		} else if err != nil {
			result.Problems.Addf(set.node.Pos(), s.ID, "%s: %v", set.key, err)
		}
		if own && s.Runtime == spec.Kubernetes { // a change of rule is no change to the object
			s.Inputs = manifest.Without(s.Inputs, "metadata", "annotations", set.key)
		}
	}
}

// text writes an extension's value as an annotation would hold it.
func text(v any) string {
	if s, ok := v.(string); ok || v == nil {
		return s
	}
	encoded, _ := json.Marshal(v) // it came from a document
	return string(encoded)
}

// list reads values between commas, or a JSON list.
func list(value string) (items []string) {
	if json.Unmarshal([]byte(value), &items) == nil {
		return items
	}
	items = nil
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// choose looks a word up among the choices.
func choose[T any](word string, choices map[string]T) (T, error) {
	v, ok := choices[strings.TrimSpace(word)]
	if !ok {
		words := slices.DeleteFunc(slices.Collect(maps.Keys(choices)), func(w string) bool { return w == "" })
		return v, fmt.Errorf("%q is not a value that it takes; %s", word, document.Suggest(word, words))
	}
	return v, nil
}

// raise sets the flag that each of a list of words stands for.
func raise(value string, flags map[string]*bool) error {
	for _, word := range list(value) {
		flag, err := choose(word, flags)
		if err != nil {
			return err
		}
		*flag = true
	}
	return nil
}

// raiseKnown is like raise, but a word that it does not know is only a warning.
func raiseKnown(value string, flags map[string]*bool) (warning error) {
	for _, word := range list(value) {
		if err := raise(word, flags); err != nil {
			warning = notHonoured(err.Error())
		}
	}
	return warning
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.TrimSpace(value))
	if err != nil {
		return false, fmt.Errorf(`%q is not "true" or "false"`, value)
	}
	return b, nil
}

func parseInt(value string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", value)
	}
	return int(n), nil
}

func parseCount(value string) (int, error) {
	n, err := parseInt(value)
	if err == nil && n < 0 {
		return 0, fmt.Errorf("%q is below zero", value)
	}
	return n, err
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.TrimSpace(value))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 90s or 10m", value)
	}
	return d, nil
}

func parseText(value string) (string, error) { return value, nil }

func parseList(value string) ([]string, error) { return list(value), nil }

// into makes a row's reader from a parser and the field that its result goes in.
func into[T any](parse func(string) (T, error), field func(*subject) *T) func(*subject, string, string) error {
	return func(s *subject, value, _ string) (err error) {
		*field(s), err = parse(value)
		return err
	}
}

func (s *subject) readiness() *resource.Readiness {
	if s.Rules.Readiness == nil {
		s.Rules.Readiness = &resource.Readiness{}
	}
	return s.Rules.Readiness
}

func (s *subject) logs() *resource.Logs {
	if s.Rules.Logs == nil {
		s.Rules.Logs = &resource.Logs{}
	}
	return s.Rules.Logs
}
