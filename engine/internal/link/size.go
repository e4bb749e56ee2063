package link

import (
	"fmt"

	"github.com/reckon/reckon/journal/resource"
)

// References can multiply: a few kilobytes of resources that each refer twice to the
// one before stand for more than any machine holds. These limits are on what references
// bring in. What is written out in the input is bounded by its loader.
var (
	resourceLimit = size{bytes: 32 << 20, values: 500_000}
	inputLimit    = size{bytes: 1 << 30, values: 20_000_000}
)

// size is how large a value is.
type size struct {
	// bytes counts text, the keys of maps included.
	bytes int64
	// values counts scalars, lists and maps.
	values int64
	// depth is how many lists and maps lie within each other.
	depth int
}

func (s size) plus(other size) size {
	return size{bytes: s.bytes + other.bytes, values: s.values + other.values, depth: max(s.depth, other.depth)}
}

// check returns an error if s is beyond limit. whose says what the limit is for.
func (s size) check(limit size, whose string) error {
	const wayOut = "refer to less, or look for values that refer to each other several times over"
	switch {
	case s.bytes > limit.bytes:
		return fmt.Errorf("with its references resolved it passes the limit of %d MiB %s; %s", limit.bytes>>20, whose, wayOut)
	case s.values > limit.values:
		return fmt.Errorf("with its references resolved it passes the limit of %d values %s; %s", limit.values, whose, wayOut)
	case s.depth > resource.MaxDepth:
		return fmt.Errorf("with its references resolved it passes the limit of %d levels of nesting; refer to a part of the value", resource.MaxDepth)
	}
	return nil
}

func (s size) checkResource() error { return s.check(resourceLimit, "for one resource") }

// measure returns the size of v. referenced gives that of a reference in it.
func measure(v any, referenced func(resource.Reference) size) size {
	var within size
	switch v := v.(type) {
	case resource.Reference:
		return referenced(v)
	case resource.Secret:
		return measure(resource.Reveal(v), referenced)
	case string:
		return size{bytes: int64(len(v)), values: 1}
	case []any:
		for _, child := range v {
			within = within.plus(measure(child, referenced))
		}
	case map[string]any:
		for key, child := range v {
			within = within.plus(measure(child, referenced))
			within.bytes += int64(len(key))
		}
	default:
		return leastSize
	}
	within.values++
	within.depth++
	return within
}

// leastSize is the size of a number, and what is assumed of a value that is not known yet.
var leastSize = size{bytes: 1, values: 1}

// sizeOf returns the size of a value whose references are resolved.
func sizeOf(v any) size {
	return measure(v, func(resource.Reference) size { return leastSize })
}

// estimator works out how large references will be, without resolving them. It takes a
// reference to something that the input spells out to give just that, and any other
// to give one byte.
type estimator struct {
	byKey map[resource.Key]*Resource
	known map[field]size
}

// field is a path in a resource.
type field struct {
	key  resource.Key
	path string
}

// checkSizes reports the first resource that is bound to pass a limit. ordered has each
// resource after those that it refers to, so no estimate grows far beyond the limit.
func (l *linker) checkSizes(ordered []*Resource) {
	e := estimator{byKey: l.byKey, known: map[field]size{}}
	var total size
	for _, r := range ordered {
		if len(r.Refers) == 0 {
			continue
		}
		brought := e.broughtInto(r.Body).plus(e.broughtInto(r.ConfigBody))
		total = total.plus(brought)
		err := brought.checkResource()
		if err == nil {
			err = total.check(inputLimit, "for a whole input")
		}
		if err != nil {
			l.problems.Addf(r.Pos, string(r.Key), "%v", err)
			return
		}
	}
}

// broughtInto returns what the references of b add to it, and how deep b then is.
func (e estimator) broughtInto(b resource.Body) size {
	var brought size
	whole := measure(b, func(ref resource.Reference) size {
		s := e.reference(ref)
		brought = brought.plus(s)
		return s
	})
	brought.depth = whole.depth
	return brought
}

func (e estimator) reference(ref resource.Reference) size {
	if len(ref.Parts) == 1 {
		return e.part(ref.Parts[0])
	}
	text := size{values: 1}
	for _, p := range ref.Parts {
		text.bytes += e.part(p).bytes
	}
	return text
}

func (e estimator) part(p resource.Part) size {
	if p.Key == "" {
		return size{bytes: int64(len(p.Text))}
	}
	f := field{p.Key, p.Path.String()}
	if s, ok := e.known[f]; ok {
		return s
	}
	s := leastSize
	if v, ok := resource.Lookup(e.byKey[p.Key].Body, p.Path); ok {
		s = measure(v, e.reference)
	}
	e.known[f] = s
	return s
}
