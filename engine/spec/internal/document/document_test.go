package document

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func values(f File) (all []any) {
	for _, doc := range f.Documents {
		all = append(all, doc.Value)
	}
	return all
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	const clean = "a: é\nb: |\n  x\n  y\n---\nc: 1\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := []any{map[string]any{"a": "é", "b": "x\ny\n"}, map[string]any{"c": int64(1)}}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"byte order mark": "\uFEFF" + clean,
		"joined files":    "\uFEFF" + strings.Replace(clean, "---\n", "---\n\uFEFF", 1),
		"UTF-16":          utf16,
		"no last newline": strings.TrimSpace(clean),
		"empty documents": "# title\n---\n---\nnull\n--- # note\n{}\n---\n" + clean + "---\n# end\n",
		"markers":         "%YAML 1.2\n---\n" + clean + "...\n",
		"JSON stream":     `{"a": "é", "b": "x\ny\n"}` + "\n" + `{"c": 1.0}`,
		"JSON, then YAML": `{"a": "é", "b": "x\ny\n"}` + "\n---\nc: 1\n",
	} {
		if f := Parse("f", []byte(text)); f.Problems != nil || f.Warnings != nil || !reflect.DeepEqual(values(f), want) {
			t.Errorf("%s: got %v, %v, %v", name, values(f), f.Problems, f.Warnings)
		}
	}
}

func TestScalarsKeepKubectlsTypes(t *testing.T) {
	for text, want := range map[string]any{
		"yes": true, `"yes"`: "yes", "off": false, "0644": int64(420), "1e3": int64(1000), "1.5": 1.5, "=": "=", "2001-01-01": "2001-01-01",
		"9007199254740993": int64(9007199254740993), "18446744073709551615": json.Number("18446744073709551615"),
	} {
		if got := Parse("f", []byte("v: "+text)).Documents[0].Get("v").Value; got != want {
			t.Errorf("%s: got %#v, want %#v", text, got, want)
		}
	}
}

func TestEveryBadDocumentIsReportedAtItsLine(t *testing.T) {
	f := Parse("f", []byte("a: 1\n---\nb:\n\tc: 1\n---\n# note\nd: {{ hunter2 }}\n---\ne: .inf\n---\nfine: 1\n"))
	want := []string{"f:4: invalid YAML", "not tabs", "f:7: invalid YAML", "template", "f:9: it holds .inf"}
	for _, part := range want {
		if !strings.Contains(f.Problems.Error(), part) {
			t.Errorf("%q is not in %v", part, f.Problems)
		}
	}
	if strings.Contains(f.Problems.Error(), "hunter2") || len(f.Documents) != 2 {
		t.Errorf("got %d documents and %v", len(f.Documents), f.Problems)
	}
	if got := Parse("f", []byte("```yaml\na: 1\n```\n")).Problems.Error(); !strings.Contains(got, "Markdown fence") {
		t.Errorf("got %s", got)
	}
	if got := Parse("f", []byte("{\n\"a\": 1\n\"b\": 2}")).Problems.Error(); !strings.HasPrefix(got, "f:3: invalid JSON") {
		t.Errorf("got %s", got)
	}
}

func TestBytesThatAreNotUTF8GetAWarning(t *testing.T) {
	if f := Parse("f", []byte("a: 1\nb: caf\xe9\n")); len(f.Documents) != 1 || !strings.HasPrefix(f.Warnings.Error(), "f:2: bytes that are not UTF-8") {
		t.Errorf("got %+v", f)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range [][2]string{
		{bomb, "aliases expand"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 70) + "]", "aliases expand"},
		{"a: " + strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2), "nested deeper"},
		{"a: " + strings.Repeat("[", 100_000), "nested deeper"},
		{strings.Repeat("a: 1\n---\n", MaxObjects+2), "50000 documents"},
		{"a\x00:\x00", "byte order mark"},
	} {
		if f := Parse("f", []byte(c[0])); f.Problems == nil || !strings.Contains(f.Problems.Error(), c[1]) {
			t.Errorf("%.20q: got %v, want %q", c[0], f.Problems, c[1])
		}
	}
	if _, err := ReadAll(endless{}); err != ErrTooLarge { //nolint:errorlint // it is never wrapped
		t.Errorf("got %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: [1, {b: *c}]\n--- x\n", `{"a": 1e400}{`, "? [a]\n: b", "\xff\xfea\x00", "a: &a\n  <<: *a\n", "a: 1\ra: 2"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, doc := range Parse("f", data).Documents {
			if _, err := json.Marshal(doc.Value); err != nil {
				t.Errorf("the value has no JSON form: %v", err)
			}
			if _ = doc.Repeats(); doc.Get("a", "0").Pos().Line < 1 {
				t.Error("a value has no line")
			}
		}
	})
}

func TestACommentInJSONIsNamedWithItsLine(t *testing.T) {
	for text, line := range map[string]string{
		"// a note\n{\"a\": 1}":                    "1",
		"\n/* a\nnote */ {\"a\": 1}":               "2",
		"{\n  // a note\n  \"a\": 1\n}":            "2",
		"{\r\n  \"a\": 1 // a note\r\n}":           "2",
		"{\n\n  /* a note */ \"a\": 1\n}":          "3",
		"{\"a\": 1}\n{\"b\": 2}\n// a note\n":      "3",
		"{\"a\": 1}\n# a note\n{\"b\": 2}\n{}\n{}": "2",
	} {
		problems := Parse("f", []byte(text)).Problems
		if len(problems) != 1 || !strings.HasPrefix(problems.Error(), "f:"+line+": invalid JSON: this line has a comment") {
			t.Errorf("%q gave %v", text, problems)
		}
	}
	for _, text := range []string{"{\n# a note\n\"a\": 1}", `{"a": //host/path}`, `{"a": "// text"}`, "//: a key"} {
		if file := Parse("f", []byte(text)); file.Problems != nil || len(file.Documents) != 1 {
			t.Errorf("%q gave %v", text, file.Problems)
		}
	}
}
