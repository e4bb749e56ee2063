package resource

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// MinSecretLength is the length below which a secret is not searched for in
// other text, where it would match by chance. It is still sealed where it stands.
const MinSecretLength = 4

// Conceal carries secrecy from sources over to b, which a target derived from
// them: a value becomes secret if it stands where a source has a secret, or if
// it contains one.
func Conceal(b Body, sources ...Body) Body {
	var r Redactor
	var v any = b
	for _, source := range sources {
		if Contains[Secret](source) {
			r.Learn(source)
			v = concealLike(v, source)
		}
	}
	if len(r.forms) > 0 {
		v, _ = Rewrite(v, func(leaf any) (any, bool) {
			text, ok := leaf.(string)
			return Secret{text}, ok && r.Redact(text) != text
		})
	}
	out, _ := v.(Body)
	return out
}

func concealLike(v, source any) any {
	if _, ok := v.(missing); ok {
		return v
	}
	switch s := source.(type) {
	case Secret, Sealed:
		return NewSecret(v)
	case map[string]any:
		if m, ok := v.(map[string]any); ok && m != nil {
			m = maps.Clone(m)
			for k, child := range m {
				m[k] = concealLike(child, s[k])
			}
			return m
		}
	case []any:
		if list, ok := v.([]any); ok {
			list = slices.Clone(list)
			named := byName(s)
			for i, child := range list {
				if twin, ok := named["name="+nameOf(child)]; ok {
					list[i] = concealLike(child, twin)
				} else if i < len(s) {
					list[i] = concealLike(child, s[i])
				}
			}
			return list
		}
	}
	return v
}

// Redactor masks secrets in free text, such as an error or a log line. The zero
// Redactor is ready for use, from any goroutine.
type Redactor struct {
	mu       sync.Mutex
	forms    map[string]struct{}
	replacer *strings.Replacer
}

// Learn remembers every secret in v.
func (r *Redactor) Learn(v any) {
	Walk(v, func(leaf any) {
		s, ok := leaf.(Secret)
		if !ok {
			return
		}
		switch s.value.(type) {
		case int, int64, json.Number: // only on its own: a secret document is full of ports and counts
			r.learn(fmt.Sprint(s.value))
		default:
			Walk(s.value, func(inner any) {
				if text, ok := inner.(string); ok {
					r.learn(text)
				}
			})
		}
	})
}

// learn remembers text in the forms that it takes on its way through a target:
// base64 either way, quoted as JSON or Go does it, and line by line.
func (r *Redactor) learn(text string) {
	forms := []string{text}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		forms = append(forms, string(decoded))
	}
	for _, form := range forms {
		quoted, _ := json.Marshal(form)
		printed := strconv.Quote(form)
		forms = append(forms, string(quoted[1:len(quoted)-1]), printed[1:len(printed)-1])
		for line := range strings.Lines(form) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	if len(text) >= MinSecretLength {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range forms {
		if _, known := r.forms[form]; !known && len(form) >= MinSecretLength {
			if r.forms == nil {
				r.forms = map[string]struct{}{}
			}
			r.forms[form], r.replacer = struct{}{}, nil
		}
	}
}

// Redact returns text with every learnt secret masked.
func (r *Redactor) Redact(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.forms) == 0 || text == "" {
		return text
	}
	if r.replacer == nil {
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
		var pairs []string
		for _, form := range slices.SortedFunc(maps.Keys(r.forms), longestFirst) {
			pairs = append(pairs, form, SecretMask)
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
}
