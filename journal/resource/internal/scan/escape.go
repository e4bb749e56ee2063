package scan

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// rewritten is a text in which some parts were replaced, and the way back to its source.
type rewritten struct {
	text  string
	edits []edit
}

// edit says which part of a rewritten text came from which part of its source.
type edit struct{ result, source Span }

func (r rewritten) changed() bool { return len(r.edits) > 0 }

// source returns the part of the source that a span of the text came from.
func (r rewritten) source(span Span) Span {
	return Span{r.sourceOfByte(span.Start).Start, r.sourceOfByte(span.End - 1).End}
}

func (r rewritten) sourceOfByte(at int) Span {
	earlier := sort.Search(len(r.edits), func(i int) bool { return r.edits[i].result.Start > at })
	if earlier == 0 {
		return Span{at, at + 1}
	}
	last := r.edits[earlier-1]
	if at < last.result.End {
		return last.source
	}
	at += last.source.End - last.result.End
	return Span{at, at + 1}
}

// rewrite calls replace at each of the trigger characters in text. replace returns
// what to put in place of the first length bytes of rest, or a length of zero.
func rewrite(text, triggers string, replace func(rest string) (with string, length int)) rewritten {
	var result strings.Builder
	var edits []edit
	copied := 0
	for at := 0; ; {
		skip := strings.IndexAny(text[at:], triggers)
		if skip < 0 {
			break
		}
		at += skip
		with, length := replace(text[at:])
		if length == 0 {
			at++
			continue
		}
		result.Grow(len(text) - copied)
		result.WriteString(text[copied:at])
		edits = append(edits, edit{result: Span{result.Len(), result.Len() + len(with)}, source: Span{at, at + length}})
		result.WriteString(with)
		at += length
		copied = at
	}
	if len(edits) == 0 {
		return rewritten{text: text}
	}
	result.WriteString(text[copied:])
	return rewritten{result.String(), edits}
}

const whiteSpace = " \t\r\n"

// withoutSpace removes white space, which joins what was wrapped over lines or
// printed in columns.
func withoutSpace(text string) rewritten {
	return rewrite(text, whiteSpace, func(rest string) (string, int) {
		return "", len(rest) - len(strings.TrimLeft(rest, whiteSpace))
	})
}

var (
	// A character reference of HTML or XML.
	entity = regexp.MustCompile(`^&#?\w{1,10};`)
	// A terminal's code for a colour, as grep puts around the part of a line that matched.
	colorCode = regexp.MustCompile(`^\x1b\[[0-9;]*[mK]`)
	// A character that JSON writes as two escapes.
	surrogatePair = regexp.MustCompile(`^\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}`)
)

// unescape undoes one layer of the escapes of URLs, HTML, string literals and terminals.
func unescape(text string) rewritten {
	return rewrite(text, "%+&\\\x1b", func(rest string) (string, int) {
		switch rest[0] {
		case '%':
			return unescapePercent(rest)
		case '+':
			return " ", 1
		case '&':
			return unescapeEntity(rest)
		case '\\':
			return unescapeBackslash(rest)
		}
		return "", len(colorCode.FindString(rest))
	})
}

func unescapePercent(rest string) (string, int) {
	const length = len("%2F")
	if len(rest) < length {
		return "", 0
	}
	decoded, err := hex.DecodeString(rest[1:length])
	if err != nil {
		return "", 0
	}
	return string(decoded), length
}

func unescapeEntity(rest string) (string, int) {
	escaped := entity.FindString(rest)
	plain := html.UnescapeString(escaped)
	if plain == escaped {
		return "", 0
	}
	return plain, len(escaped)
}

// punctuation is what a backslash leaves as it is, in one language or another.
const punctuation = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func unescapeBackslash(rest string) (string, int) {
	if len(rest) > 1 && strings.Contains(punctuation, rest[1:2]) {
		return rest[1:2], 2
	}
	pair := surrogatePair.FindString(rest)
	if pair != "" {
		var plain string
		_ = json.Unmarshal([]byte(`"`+pair+`"`), &plain) // the pattern admits only valid JSON
		return plain, len(pair)
	}
	char, isRune, tail, err := strconv.UnquoteChar(rest, '"')
	if err != nil {
		return "", 0
	}
	length := len(rest) - len(tail)
	if isRune {
		return string(char), length
	}
	return string([]byte{byte(char)}), length
}
