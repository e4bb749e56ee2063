// Package document reads YAML and JSON as kubectl does, and remembers where each
// value was written.
//
// A value is made of nil, bool, int64, float64, json.Number, string, []any and
// map[string]any. Every limit on what one file may hold is enforced here.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
)

// The limits on input.
const (
	// MaxBytes bounds a file, and also its text once aliases are expanded.
	MaxBytes = 64 << 20
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 100
	// MaxObjects bounds the documents of a file and the resources of an input.
	MaxObjects = 50_000
)

// ErrTooLarge is returned for a file of more than [MaxBytes].
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; split it into several files", MaxBytes>>20)

// ReadAll reads r to its end, within [MaxBytes].
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// File is what one file holds. Its empty documents are left out.
type File struct {
	Documents          []Node
	Problems, Warnings spec.Problems
}

// Text decodes a file as UTF-8, or as its byte order mark says.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // it replaces what it cannot decode
	return text
}

// Parse reads a stream of YAML documents or of JSON values.
func Parse(name string, data []byte) (f File) {
	text := Text(data)
	if bytes.IndexByte(text, 0) >= 0 {
		f.Problems.Addf(spec.Pos{File: name}, "", "it is binary, or UTF-16 without a byte order mark; save it as UTF-8")
		return f
	}
	at := bytes.Index(text, []byte("\uFFFD"))
	if at >= 0 && !utf8.Valid(data) {
		f.Warnings.Addf(spec.Pos{File: name, Line: lineAt(text, at)}, "", "bytes that are not UTF-8 were read as U+FFFD, as kubectl reads them; save the file as UTF-8")
	}
	var fault *jsonFault
	if jsonOpening.Match(text) {
		f.Documents, fault = parseJSON(name, text)
		if fault == nil {
			return f
		}
		if fault.certain {
			f.Problems = fault.problems
			return f
		}
	}
	f.Documents, f.Problems = parseYAML(name, text)
	if f.Problems != nil && fault != nil {
		f.Problems = fault.problems
	}
	return f
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

func tooMany(name string) spec.Problems {
	return spec.Problems{{Pos: spec.Pos{File: name}, Message: fmt.Sprintf("it holds more than the limit of %d documents; split the stack", MaxObjects)}}
}

func appendUnlessEmpty(docs []Node, v any, from *origin) []Node {
	if m, ok := v.(map[string]any); v == nil || ok && len(m) == 0 {
		return docs
	}
	return append(docs, Node{Value: v, origin: from})
}

// split cuts text at each line that starts with "---", and leaves out the pieces
// that hold only comments. It stops once it has more than MaxObjects.
func split(name string, text []byte) (pieces []*origin) {
	start := 0
	startLine := 1
	offset := 0
	number := 0
	filled := false
	cut := func() {
		if filled {
			pieces = append(pieces, &origin{file: name, line: startLine, text: text[start:offset]})
		}
	}
	for line := range bytes.Lines(text) {
		number++
		if rest, separates := bytes.CutPrefix(line, []byte("---")); separates {
			cut()
			if len(pieces) > MaxObjects {
				return pieces
			}
			start = offset + len(line)
			startLine = number + 1
			filled = hasContent(rest)
			if filled {
				start = offset + len("---")
				startLine = number
			}
		} else {
			filled = filled || hasContent(line)
		}
		offset += len(line)
	}
	cut()
	return pieces
}

func hasContent(line []byte) bool {
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		part = bytes.TrimSpace(part)
		if len(part) > 0 && part[0] != '#' && !bytes.HasPrefix(part, []byte("%YAML")) && string(part) != "..." {
			return true
		}
	}
	return false
}

func parseYAML(name string, text []byte) (docs []Node, problems spec.Problems) {
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n') // as kubectl does, which shows in a closing block scalar
	}
	pieces := split(name, text)
	if len(pieces) > MaxObjects {
		return nil, tooMany(name)
	}
	results := make([]File, len(pieces))
	room := newBudget()
	parallel.Each(len(pieces), runtime.GOMAXPROCS(0), func(i int) error {
		if !room.spent() {
			results[i] = parsePiece(pieces[i], room)
		}
		return nil
	})
	for _, r := range results {
		docs = append(docs, r.Documents...)
		problems = append(problems, r.Problems...)
	}
	return docs, problems
}

func parsePiece(from *origin, room *budget) (f File) {
	dec := yaml.NewDecoder(bytes.NewReader(from.text))
	for {
		var v any
		err := dec.Decode(&v)
		if errors.Is(err, io.EOF) {
			return f
		}
		if err == nil {
			v, err = room.convert(v, 0)
		}
		if err != nil {
			return File{Problems: spec.Problems{explain(from, err)}}
		}
		f.Documents = appendUnlessEmpty(f.Documents, v, from)
	}
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// explain moves a parser's message to its line in the file, and adds the way out.
func explain(from *origin, err error) spec.Problem {
	p := spec.Problem{Pos: from.start(), Message: err.Error()}
	m := yamlError.FindStringSubmatch(p.Message)
	if m == nil {
		return p
	}
	var line string
	if n, err := strconv.Atoi(m[1]); err == nil {
		p.Pos.Line = from.line + n - 1
		lines := strings.SplitN(string(from.text), "\n", n+1)
		if n <= len(lines) {
			line = lines[n-1]
		}
	}
	p.Message = "invalid YAML: " + m[2]
	switch {
	case strings.HasPrefix(m[2], "invalid map key"): // the parser's text would quote the value
		p.Message = `invalid YAML: a map or a list is used as a key; if this is a template with "{{ }}", render it first or quote the text`
	case strings.Contains(m[2], "excessive aliasing"):
		p.Message = errExpansion.Error()
	case strings.Contains(m[2], "exceeded max depth"):
		p.Message = errTooDeep.Error()
	case strings.Contains(m[2], "tab character") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		p.Message += "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```") || bytes.HasPrefix(from.text, []byte("```")):
		p.Message += "; remove the Markdown fence of three backticks"
	case bytes.Contains(from.text, []byte("\u00a0")):
		p.Message += "; the document has no-break spaces, which YAML does not count as spaces"
	}
	return p
}
