// Package scan finds known secrets in free text.
//
// A secret has too many spellings to list: any of its bytes may be escaped, and its
// base64 depends on what comes before it. So the index holds secrets as they are,
// and a search decodes the text instead, in each way that might apply. What is found
// in a decoded text is then traced back to the bytes that it came from.
//
// Adding a secret takes time in proportion to its length, and a search in
// proportion to the text's. Neither depends on the number of secrets.
package scan

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

const (
	// minLength is the length of the shortest text that is searched for.
	minLength = 4
	// maxLength is the length of the parts in which a longer secret is indexed. It
	// bounds the work at each position of a repetitive text.
	maxLength = 256
	// minJoinedLength is the shortest match that counts once white space is removed.
	// A shorter one is too often the end of one word and the start of the next.
	minJoinedLength = 6
	// maxEscapings is how many layers of escapes are undone, as in a URL in JSON in JSON.
	maxEscapings = 3
	// maxEncodings is how many layers of base64 and the like are undone.
	maxEncodings = 2
)

// Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// Extent says how much of a secret must be there for it to be found.
type Extent int

const (
	// Whole finds a secret, or a line of one.
	Whole Extent = iota
	// WholeOrCut also finds the start or the end of one, if that is too long to be chance.
	WholeOrCut
)

// Index is a set of secrets. The zero Index is empty. Searches may run at the same
// time as each other, but not at the same time as Add.
type Index struct {
	added map[string]bool
	// forward holds each secret, and backward holds it reversed, to find its end.
	forward, backward *trie
}

// IsEmpty reports whether there is nothing to search for.
func (x *Index) IsEmpty() bool { return x.forward == nil }

// Add adds a secret. If it is base64, as a Kubernetes Secret's data is, what it
// stands for is added too.
func (x *Index) Add(secret string) {
	if len(secret) < minLength || x.added[secret] {
		return
	}
	if x.IsEmpty() {
		*x = Index{added: map[string]bool{}, forward: new(trie), backward: new(trie)}
	}
	x.added[secret] = true
	x.addWithLines(secret)
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil {
		x.addWithLines(string(decoded))
	}
}

func (x *Index) addWithLines(secret string) {
	x.addSpellings(secret)
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if line != secret {
			x.addSpellings(line)
		}
	}
}

// quotings are the ways in which SQL, YAML, CSV and shells write a quote within quotes.
var quotings = []struct{ quote, written string }{
	{`'`, `''`}, {`"`, `""`}, {`'`, `'\''`}, {`'`, `'"'"'`},
}

// addSpellings adds a secret as it is, and as a search may come to see it. A search
// cannot tell a secret's own "%41" from an escape, and decodes that as well.
func (x *Index) addSpellings(secret string) {
	x.insert(secret)
	for _, q := range quotings {
		if strings.Contains(secret, q.quote) {
			x.insert(strings.ReplaceAll(secret, q.quote, q.written))
		}
	}
	joined := withoutSpace(secret)
	if joined.changed() && len(joined.text) >= minJoinedLength {
		x.insert(joined.text)
	}
	for range maxEscapings {
		plain := unescape(secret)
		if !plain.changed() {
			break
		}
		secret = plain.text
		x.insert(secret)
	}
}

func (x *Index) insert(text string) {
	if len(text) < minLength {
		return
	}
	for start := 0; start < len(text); start += maxLength {
		// The last part overlaps the one before it, so that it is not short.
		end := min(start+maxLength, len(text))
		part := text[max(end-maxLength, 0):end]
		x.forward.insert(part)
		x.backward.insert(reversed(part))
	}
}

// Find returns the parts of text that hold secrets, in order and apart from each other.
func (x *Index) Find(text string, extent Extent) []Span {
	if x.IsEmpty() {
		return nil
	}
	return merge(search{index: x, extent: extent}.inText(text))
}

// search is one call of Find, at one depth of decoding.
type search struct {
	index  *Index
	extent Extent
	// escapings and encodings count the layers that have been undone.
	escapings, encodings int
}

// inText searches text as it is, without its white space, and with its escapes undone.
func (s search) inText(text string) []Span {
	if len(text) < minLength {
		return nil
	}
	found := s.inClearOrEncoded(text)
	joined := withoutSpace(text)
	if joined.changed() {
		for _, span := range s.inClearOrEncoded(joined.text) {
			if span.End-span.Start >= minJoinedLength {
				found = append(found, joined.source(span))
			}
		}
	}
	if s.escapings == maxEscapings {
		return found
	}
	plain := unescape(text)
	if plain.changed() {
		s.escapings++
		for _, span := range s.inText(plain.text) {
			found = append(found, plain.source(span))
		}
	}
	return found
}

func (s search) inClearOrEncoded(text string) []Span {
	found := s.inClear(text)
	if s.encodings == maxEncodings {
		return found
	}
	s.encodings++
	for run := range encodedRuns(text) {
		// Most runs are ordinary words, which decode to noise with nothing more to undo.
		within := s.inClear
		if isMostlyText(run.decoded) {
			within = s.inText
		}
		for _, span := range within(run.decoded) {
			found = append(found, run.source(span, text))
		}
	}
	return found
}

func (s search) inClear(text string) []Span {
	var found []Span
	for m := range s.index.forward.matches(text) {
		if m.whole > 0 {
			found = append(found, Span{m.at, m.at + m.whole})
		}
		end := m.at + m.shared
		if s.extent == WholeOrCut && m.shared > m.whole && isTelling(text[m.at:end], startsWithCut(text[end:])) {
			found = append(found, Span{m.at, end})
		}
	}
	if s.extent == Whole {
		return found
	}
	for m := range s.index.backward.matches(reversed(text)) {
		end := len(text) - m.at
		start := end - m.shared
		if isTelling(text[start:end], endsWithCut(text[:start])) {
			found = append(found, Span{start, end})
		}
	}
	return found
}

// merge sorts spans, and joins those that touch or overlap.
func merge(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var merged []Span
	for _, span := range spans {
		last := len(merged) - 1
		if last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

func reversed(text string) string {
	data := []byte(text)
	slices.Reverse(data)
	return string(data)
}
