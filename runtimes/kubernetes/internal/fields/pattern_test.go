package fields

import (
	"encoding/json"
	"testing"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

func parse(t *testing.T, text string) (o object.Object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func patterns(t *testing.T, texts ...string) []Pattern {
	t.Helper()
	parsed, err := ParsePatterns(texts)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func TestPathsSelectThroughListsAndDottedKeys(t *testing.T) {
	const whole = `{"l":[{"name":"a","v":1},{"name":"b","v":2}],"m":{"x.y":1,"z":2},"n":[1,2,3]}`
	for path, want := range map[string]string{
		`l.v`:         `{"l":[{"name":"a"},{"name":"b"}],"m":{"x.y":1,"z":2},"n":[1,2,3]}`,
		`l[*].v`:      `{"l":[{"name":"a"},{"name":"b"}],"m":{"x.y":1,"z":2},"n":[1,2,3]}`,
		`l[name=b].v`: `{"l":[{"name":"a","v":1},{"name":"b"}],"m":{"x.y":1,"z":2},"n":[1,2,3]}`,
		`l[0]`:        `{"l":[{"name":"b","v":2}],"m":{"x.y":1,"z":2},"n":[1,2,3]}`,
		`m.x.y`:       `{"l":[{"name":"a","v":1},{"name":"b","v":2}],"m":{"z":2},"n":[1,2,3]}`,
		`m.*`:         `{"l":[{"name":"a","v":1},{"name":"b","v":2}],"m":{},"n":[1,2,3]}`,
		`n[*]`:        `{"l":[{"name":"a","v":1},{"name":"b","v":2}],"m":{"x.y":1,"z":2},"n":[]}`,
		`m.z.deeper`:  whole,
		`l[7].v`:      whole,
	} {
		o := parse(t, whole)
		expect(t, path, Remove(o, patterns(t, path)...), want)
		expect(t, path+" left its input", o, whole)
	}
}

func TestOnlyFieldsThatWouldBeRemovedAreKept(t *testing.T) {
	live := parse(t, `{"l":[{"name":"a","v":1},{"name":"b","v":2},{"name":"dropped","v":3}],"atomic":[{"v":4}],"metadata":{"managedFields":[
		{"manager":"reckon","fieldsV1":{"f:atomic":{},"f:l":{"k:{\"name\":\"a\"}":{"f:v":{}},"k:{\"name\":\"dropped\"}":{"f:v":{}}}}},
		{"manager":"other","fieldsV1":{"f:l":{"k:{\"name\":\"b\"}":{"f:v":{}}}}}]}}`)
	want := parse(t, `{"l":[{"name":"b"},{"name":"a"}],"atomic":[{}]}`)
	expect(t, "kept", Keep(want, live, patterns(t, "*.v")...), `{"atomic":[{"v":4}],"l":[{"name":"b"},{"name":"a","v":1}]}`)
}
