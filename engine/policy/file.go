package policy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/spec"
)

// maxFileSize bounds a pack, a file of settings and a file of tests.
const maxFileSize = 1 << 20

// file is a YAML file, and where its problems go.
type file struct {
	name     string
	problems *spec.Problems
	// lines is set by decode.
	lines []string
}

func (f *file) addf(line int, subject, format string, args ...any) {
	f.problems.Addf(spec.Pos{File: f.name, Line: line}, subject, format, args...)
}

func (f *file) read() (source string, ok bool) {
	var data []byte
	opened, err := os.Open(f.name)
	if err == nil {
		defer opened.Close()
		data, err = io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	}
	switch {
	case err != nil:
		f.addf(0, "", "it cannot be read: %v", errors.Unwrap(err))
	case len(data) > maxFileSize:
		f.addf(0, "", "it is over the limit of 1 MiB; split it")
	default:
		return string(data), true
	}
	return "", false
}

var (
	linePrefix = regexp.MustCompile(`^(?:yaml: )?line (\d+): `)
	noField    = regexp.MustCompile(`^field (.*) not found in type \S+$`)
	wrongKind  = regexp.MustCompile(`^cannot unmarshal !!(\w+).* into \S+$`)
)

// decode reads one document into out, refusing fields that out lacks.
func (f *file) decode(source string, out any) (ok bool) {
	f.lines = strings.Split(source, "\n")
	var header struct{ Format int }
	if yaml.Unmarshal([]byte(source), &header) == nil && header.Format > format {
		f.addf(0, "", "it has format %d, and this build reads format %d; upgrade reckon", header.Format, format)
		return false
	}
	dec := yaml.NewDecoder(strings.NewReader(source))
	dec.KnownFields(true)
	err := dec.Decode(out)
	for err == nil {
		var extra any
		err = dec.Decode(&extra)
		if extra != nil {
			err = errors.New("it holds more than one YAML document; join them")
		}
	}
	if errors.Is(err, io.EOF) {
		return true
	}
	messages := []string{err.Error()}
	if each, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = each.Errors
	}
	for _, message := range messages {
		line := 0
		m := linePrefix.FindStringSubmatch(message)
		if m != nil {
			line, _ = strconv.Atoi(m[1])
			message = message[len(m[0]):]
		}
		message = noField.ReplaceAllString(message, `there is no field "$1" here`)
		f.addf(line, "", "%s", wrongKind.ReplaceAllString(message, "a value of type $1 does not belong here"))
	}
	return false
}

// text is a scalar as it was written, and its line.
type text struct {
	value        string
	line, column int
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (t *text) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode {
		return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %s", n.Line, needsQuotes)}}
	}
	t.value = n.Value
	t.line = n.Line
	t.column = n.Column
	return nil
}

const needsQuotes = "YAML does not read this as text; put it in quotes"

// tagged reports whether t starts with an unquoted "!". YAML takes that for a tag
// and drops it, which would turn a condition into its opposite.
func (f *file) tagged(t text) bool {
	if t.line < 1 || t.line > len(f.lines) {
		return false
	}
	line := []rune(f.lines[t.line-1])
	return t.column <= len(line) && line[t.column-1] == '!'
}
