// Package reference deals with the references that end at the loader. It fills in
// settings, and rewrites Kusion's two forms to the one that the engine reads,
// adding the read-only resources that look secrets and other stacks up.
package reference

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

const opening = "${reckon:"

// each calls f with the expression of every reference in text, and with the text
// before it. It returns what follows the last. An escaped reference is text.
func each(text string, f func(before, expression string)) (rest string) {
	for from := 0; ; {
		i := strings.Index(text[from:], opening)
		if i < 0 {
			return text
		}
		i += from
		from = i + len(opening)
		if i > 0 && text[i-1] == '$' {
			continue
		}
		expression, after, closed := strings.Cut(text[from:], "}")
		if !closed {
			return text // the engine reports it
		}
		f(text[:i], expression)
		text = after
		from = 0
	}
}

// rewrite applies f to every string in v, inside secrets too. Of several errors it
// returns the same one each time.
func rewrite(v any, f func(text string, secret bool) (any, bool, error)) (_ any, first error) {
	var visit func(v any, secret bool) (any, bool)
	visit = func(v any, secret bool) (any, bool) {
		return resource.Rewrite(v, func(leaf any) (any, bool) {
			switch t := leaf.(type) {
			case resource.Secret:
				inner, changed := visit(resource.Reveal(t), true)
				return resource.NewSecret(inner), changed
			case string:
				next, changed, err := f(t, secret)
				if err != nil && (first == nil || err.Error() < first.Error()) {
					first = err
				}
				return next, changed && err == nil
			}
			return nil, false
		})
	}
	out, _ := visit(v, false)
	return out, first
}

// Settings gives the value of a setting, or false to leave its reference as it is.
type Settings func(key string) (value any, ok bool, err error)

// Fill replaces each "${reckon:config.KEY}" in v. One that is a whole string keeps
// the value's type, and text made from a secret is secret.
func Fill(v any, settings Settings) (any, error) {
	const prefix = "config."
	return rewrite(v, func(text string, _ bool) (_ any, changed bool, failure error) {
		if !strings.Contains(text, opening+prefix) {
			return nil, false, nil
		}
		var parts []any
		rest := each(text, func(before, expression string) {
			if before != "" {
				parts = append(parts, before)
			}
			if key, isSetting := strings.CutPrefix(expression, prefix); isSetting {
				value, ok, err := settings(key)
				if err != nil {
					failure = err
				} else if ok {
					parts = append(parts, literal(value))
					changed = true
					return
				}
			}
			parts = append(parts, opening+expression+"}")
		})
		if len(parts) == 1 && rest == "" {
			return parts[0], changed, failure
		}
		return join(append(parts, rest)), changed, failure
	})
}

// literal escapes a secret, whose text is never a reference.
func literal(value any) any {
	if secret, ok := value.(resource.Secret); ok {
		return resource.NewSecret(strings.ReplaceAll(fmt.Sprint(resource.Reveal(secret)), opening, "$"+opening))
	}
	return value
}

func join(parts []any) any {
	var text strings.Builder
	for _, part := range parts {
		if s, ok := resource.Reveal(part).(string); ok {
			text.WriteString(s)
		} else {
			encoded, _ := json.Marshal(part) // it came from a document
			text.Write(encoded)
		}
	}
	if resource.Contains[resource.Secret](parts) {
		return resource.NewSecret(text.String())
	}
	return text.String()
}

// SettingParts splits text into literal text and the keys of the settings between that.
// It returns nil unless the text refers to settings, and to nothing else.
func SettingParts(text string) []string {
	var parts []string
	onlySettings := true
	rest := each(text, func(before, expression string) {
		key, isSetting := strings.CutPrefix(expression, "config.")
		onlySettings = onlySettings && isSetting
		parts = append(parts, before, key)
	})
	if parts == nil || !onlySettings {
		return nil
	}
	return append(parts, rest)
}
