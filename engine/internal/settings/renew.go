package settings

import (
	"maps"

	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

// This file makes the Configs through which a recorded object is reached: where it
// was made, with credentials that are still good.

// Pin returns the values that a Config's references gave to settings other than
// credentials, by path. An object keeps them, so that it is still known where it was
// made once an environment variable or a secret says something else.
func (l Layout) Pin(config Config) resource.Body {
	pinned := resource.Body{}
	for name, s := range l.flatten(config.Resolved) {
		_, unknown := s.value.(resource.Unknown)
		if referenceAt(config.Written, s.path) != nil && !unknown && !credential.Is(s.path, true) {
			pinned[name] = resource.NewSecret(s.value)
		}
	}
	return pinned
}

// Unpin returns the resolved Config with its pinned values put back, and those values. A
// setting whose reference is to be followed is left as it is resolved.
func (l Layout) Unpin(config Config, pinned resource.Body, followed func(resource.Reference) bool) (resolved, restored resource.Body) {
	resolved = config.Resolved
	restored = resource.Body{}
	for name, s := range l.flatten(config.Resolved) {
		reference := referenceAt(config.Written, s.path)
		value, isPinned := pinned[name]
		if reference != nil && isPinned && !followed(*reference) {
			resolved = with(resolved, s.path, value)
			restored[name] = value
		}
	}
	return resolved, restored
}

// WithCredentials returns the recorded Config, resolved, with the credentials of a
// newer one. Every other setting stays as it was recorded.
func (l Layout) WithCredentials(recorded, newer Config) resource.Body {
	resolved := recorded.Resolved
	for _, change := range l.Compare(recorded, newer) {
		_, unrecorded := at(recorded.Resolved, change.Path).(resource.Unknown)
		if change.Credential || unrecorded {
			resolved = with(resolved, change.Path, at(newer.Resolved, change.Path))
		}
	}
	return resolved
}

// Refill returns a written Config with the credentials that the project's settings
// give now, and reports whether those are other than it had. A setting that cannot be
// read stays as it was.
func (l Layout) Refill(written resource.Body, setting func(key string) (any, error)) (_ resource.Body, changed bool) {
	refilled := written
	for _, o := range provenance.Load(written) {
		if value, err := o.Fill(setting); err == nil {
			refilled = with(refilled, o.Path, value)
		}
	}
	result := l.WithCredentials(Config{written, written}, Config{refilled, refilled})
	return result, !resource.Equal(result, written)
}

// Borrow returns a written Config with the settings of another. It reports false
// unless the two differ in their credentials, and in no other setting.
func (l Layout) Borrow(written, other resource.Body) (resource.Body, bool) {
	changes := l.Compare(Config{written, written}, Config{other, other})
	if len(changes) == 0 || Moves(changes) {
		return nil, false
	}
	borrowed := maps.Clone(written)
	for field := range l {
		borrowed[field] = other[field]
	}
	return provenance.Store(borrowed, provenance.Load(other)), true
}

// SameProvider reports whether two Configs are equal in all but their settings.
func (l Layout) SameProvider(a, b resource.Body) bool {
	rest := func(config resource.Body) resource.Body {
		config = maps.Clone(provenance.Store(config, nil))
		for field := range l {
			delete(config, field)
		}
		return config
	}
	return resource.Equal(rest(a), rest(b))
}
