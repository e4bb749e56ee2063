package resource_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/seal"
)

func sample() resource.Body {
	return resource.Body{
		"big": int64(math.MaxInt64), "small": int64(-3), "ratio": 0.5, "huge": json.Number("123456789012345678901234567890"),
		"none": nil, "list": []any{"a", true, map[string]any{}}, "later": resource.Unknown{},
		"password": resource.NewSecret(map[string]any{"user": "hunter22"}),
		"url":      resource.Reference{Parts: []resource.Part{{Text: "http://"}, {Key: "db", Path: resource.Path{"host"}}}},
	}
}

func TestABodyComesBackExactly(t *testing.T) {
	ring := seal.NewRing()
	data, err := resource.Encode(sample(), ring)
	if err != nil || bytes.Contains(data, []byte("hunter22")) {
		t.Fatalf("encoded as %q, %v", data, err)
	}
	if got, err := resource.Decode(data, ring); err != nil || !reflect.DeepEqual(got, sample()) {
		t.Fatalf("decoded as %#v, %v", got, err)
	}
}

func TestADigestIsTheSameSealedOpenOrAfterRotation(t *testing.T) {
	ring := seal.NewRing()
	want, _ := resource.Sum(sample(), ring)
	data, _ := resource.Encode(sample(), ring.Rotate())
	sealed, _ := resource.Decode(data, nil)
	if got, err := resource.Sum(sealed, nil); err != nil || got != want {
		t.Errorf("sealed, it sums to %s, not %s: %v", got, want, err)
	}
	if other, _ := resource.Sum(sample(), seal.NewRing()); other == want {
		t.Error("the digest of a secret does not depend on the key")
	}
}

func TestASecretHasNoClearForm(t *testing.T) {
	if _, err := resource.Encode(sample(), nil); !errors.Is(err, resource.ErrNoKey) {
		t.Errorf("encoding without a key gives %v", err)
	}
	asJSON, _ := json.Marshal(sample())
	if text := fmt.Sprintf("%v %+v %#v %s %s", sample(), sample(), sample(), sample(), asJSON); strings.Contains(text, "hunter22") {
		t.Errorf("it prints as %s", text)
	}
}

func TestTooDeepABodyIsRefused(t *testing.T) {
	body := resource.Body{}
	for range resource.MaxDepth + 1 {
		body = resource.Body{"a": body}
	}
	if _, err := resource.Encode(body, nil); err == nil || !strings.Contains(err.Error(), "200 levels") {
		t.Errorf("got %v", err)
	}
}

func TestDiff(t *testing.T) {
	named := func(name, image string) any { return map[string]any{"name": name, "image": image} }
	for name, c := range map[string]struct {
		before, after resource.Body
		want          string
	}{
		"equal": {resource.Body{"a": 1, "s": resource.NewSecret("x")}, resource.Body{"a": int64(1), "s": resource.NewSecret("x")}, ""},
		"added, changed and removed": {
			resource.Body{"a": "1", "m": map[string]any{"x.y": true}}, resource.Body{"b": nil, "m": map[string]any{"x.y": false}},
			`a:"1"> b:>null m["x.y"]:true>false `,
		},
		"an insertion among named elements": {
			resource.Body{"c": []any{named("web", "1")}}, resource.Body{"c": []any{named("log", "1"), named("web", "2")}},
			`c[name=log]:>{"image":"1","name":"log"} c[name=web].image:"1">"2" `,
		},
		"a reordering is a change": {
			resource.Body{"c": []any{named("a", "1"), named("b", "1")}}, resource.Body{"c": []any{named("b", "1"), named("a", "1")}},
			`c[0].name:"a">"b" c[1].name:"b">"a" `,
		},
		"secret on one side only": {resource.Body{"p": "old"}, resource.Body{"p": resource.NewSecret("new")}, `p:"(secret)">"(secret)" `},
		"unknown":                 {resource.Body{"p": "old"}, resource.Body{"p": resource.Unknown{}}, `p:"old">"(known after apply)" `},
	} {
		got := ""
		for _, change := range resource.Diff(c.before, c.after) {
			got += fmt.Sprintf("%s:%s>%s ", change.Path, change.Before, change.After)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLookup(t *testing.T) {
	body := resource.Body{
		"data":  map[string]any{"tls.crt": "pem"},
		"ports": []any{map[string]any{"name": "http", "port": int64(80)}},
		"auth":  resource.NewSecret(map[string]any{"user": "u"}),
	}
	for text, want := range map[string]any{
		"data.tls.crt": "pem", `data["tls.crt"]`: "pem", "ports[0].port": int64(80), "ports.0.port": int64(80),
		"ports[name=http].port": int64(80), "auth.user": resource.NewSecret("u"), "ports[1]": nil, "data.tls": nil,
	} {
		path, err := resource.ParsePath(text)
		if got, ok := resource.Lookup(body, path); err != nil || ok != (want != nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestSecrecyFollowsAValueIntoOutputs(t *testing.T) {
	inputs := resource.Body{"pin": resource.NewSecret("7"), "password": resource.NewSecret("hunter22")}
	outputs := resource.Body{"pin": "8", "url": "db://u:hunter22@host", "data": base64.StdEncoding.EncodeToString([]byte("hunter22")), "host": "host"}
	got, _ := json.Marshal(resource.Conceal(outputs, inputs))
	if want := `{"data":"(secret)","host":"host","pin":"(secret)","url":"(secret)"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestRedactionFindsEachFormOfASecret(t *testing.T) {
	var r resource.Redactor
	r.Learn([]any{resource.NewSecret("first line\nsecond \"line\""), resource.NewSecret(base64.StdEncoding.EncodeToString([]byte("encoded")))})
	for _, text := range []string{"first line", `first line\nsecond \"line\"`, "encoded", "ZW5jb2RlZA=="} {
		if got := r.Redact("bad: " + text + "!"); got != "bad: (secret)!" {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestRedactionFindsWhatAServerPrintsWithQuotes(t *testing.T) {
	for _, secret := range []any{`p&ss"word<`, "bell\a rings", int64(12345678)} {
		var r resource.Redactor
		r.Learn(resource.NewSecret(secret))
		if got := r.Redact(fmt.Sprintf("invalid value %q", fmt.Sprint(secret))); got != `invalid value "(secret)"` {
			t.Errorf("got %s", got)
		}
	}
}

func FuzzAPathReadsBackAsItIsWritten(f *testing.F) {
	for _, seed := range []string{"a.b[0]", `m["x.y"].z`, "c[name=web]", "a..b", `["`, "a[", "*.x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := resource.ParsePath(text)
		if err != nil {
			return
		}
		if again, err := resource.ParsePath(path.String()); err != nil || !reflect.DeepEqual(again, path) {
			t.Fatalf("%q is %q, which is written %s and read as %q, %v", text, []string(path), path, []string(again), err)
		}
	})
}

func FuzzWhatDecodesEncodes(f *testing.F) {
	data, _ := resource.Encode(sample(), seal.NewRing())
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		body, err := resource.Decode(data, nil)
		if err != nil {
			return
		}
		if _, err := resource.Encode(body, nil); err != nil {
			t.Fatalf("%x decodes and does not encode: %v", data, err)
		}
	})
}

func TestEveryFieldCountsInAComparison(t *testing.T) {
	everyFieldCounts(t, resource.Object.Equal)
	everyFieldCounts(t, resource.Declaration.Equal)
}

func everyFieldCounts[T resource.Object | resource.Declaration](t *testing.T, equal func(a, b T) bool) {
	t.Helper()
	var zero T
	for field := range reflect.TypeFor[T]().Fields() {
		var changed T
		v := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index)
		switch v.Kind() {
		case reflect.Bool:
			v.SetBool(true)
		case reflect.String:
			v.SetString("x")
		case reflect.Array:
			v.Index(0).SetUint(1)
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		case reflect.Struct:
			v.Field(1).SetBool(true) // This is Protect in rules, and Loose in a shape.
		default:
			v.SetUint(1)
		}
		if equal(zero, changed) || !equal(changed, changed) {
			t.Errorf("%T.Equal takes no account of %s", zero, field.Name)
		}
	}
}
