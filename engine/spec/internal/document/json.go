package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/reckon/reckon/engine/spec"
)

// jsonOpening matches the start of a JSON object, and any comments before it.
var jsonOpening = regexp.MustCompile(`^(?:\s|//[^\n]*\n|/\*(?s:.*?)\*/)*\{`)

// jsonFault is why a text is not a stream of JSON values.
type jsonFault struct {
	problems spec.Problems
	// certain says that the text must not be tried as YAML, which would take a
	// comment for part of the key or the value beside it.
	certain bool
}

func parseJSON(name string, text []byte) ([]Node, *jsonFault) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	room := newBudget()

	var docs []Node
	for line := 1; len(docs) <= MaxObjects; {
		start := int(decoder.InputOffset())
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err == nil {
			value, err = room.convert(value, 0)
		}
		if err != nil {
			return nil, explainJSON(spec.Pos{File: name, Line: line}, text, start, err)
		}
		from := &origin{file: name, line: line, text: text[start:decoder.InputOffset()]}
		docs = appendUnlessEmpty(docs, value, from)
		line += bytes.Count(from.text, []byte("\n"))
	}
	return nil, &jsonFault{problems: tooMany(name)}
}

// explainJSON places err, which the value that begins at the offset start caused.
func explainJSON(pos spec.Pos, text []byte, start int, err error) *jsonFault {
	fault := &jsonFault{}
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); !isSyntax {
		fault.problems.Addf(pos, "", "invalid JSON: %v", err)
		return fault
	}

	// A decoder's offsets are exact only within its first value, so this one is read alone.
	at := start
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[start:], new(json.RawMessage))); ok {
		at += max(int(syntax.Offset)-1, 0)
	}
	pos.Line = lineAt(text, at)

	slashes := bytes.HasPrefix(text[at:], []byte("//")) || bytes.HasPrefix(text[at:], []byte("/*"))
	if !slashes && !bytes.HasPrefix(text[at:], []byte("#")) {
		fault.problems.Addf(pos, "", "invalid JSON: %v", err)
		return fault
	}
	// Straight after a key, slashes may begin a value in YAML's flow style.
	fault.certain = slashes && !bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte(":"))
	fault.problems.Addf(pos, "", "invalid JSON: this line has a comment, which JSON does not allow; remove it, or write the file as YAML")
	return fault
}
