package document

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// Decode fills the struct, map or slice that target points to, by its json tags.
// It reports every unknown field and every value of the wrong type, each at its
// own line, which is why it does not go through encoding/json.
func (n Node) Decode(target any) (problems spec.Problems) {
	n.decode(reflect.ValueOf(target).Elem(), &problems)
	return problems
}

func (n Node) decode(out reflect.Value, problems *spec.Problems) {
	if n.Value == nil {
		return
	}
	m, isMap := n.Value.(map[string]any)
	_, isList := n.Value.([]any)
	kind := out.Kind()
	switch {
	case kind == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		n.decode(out.Elem(), problems)
	case reflect.TypeOf(n.Value).AssignableTo(out.Type()):
		out.Set(reflect.ValueOf(n.Value))
	case kind == reflect.Struct && isMap:
		fields := fieldsOf(out.Type())
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if index, ok := fields[key]; ok {
				n.Get(key).decode(out.FieldByIndex(index), problems)
			} else {
				problems.Addf(n.Get(key).Pos(), "", "unknown field %q; %s", key, Suggest(key, slices.Collect(maps.Keys(fields))))
			}
		}
	case kind == reflect.Map && isMap:
		out.Set(reflect.MakeMap(out.Type()))
		for _, key := range slices.Sorted(maps.Keys(m)) {
			element := reflect.New(out.Type().Elem()).Elem()
			n.Get(key).decode(element, problems)
			out.SetMapIndex(reflect.ValueOf(key), element)
		}
	case kind == reflect.Slice && isList:
		items := n.Items()
		out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
		for i, item := range items {
			item.decode(out.Index(i), problems)
		}
	case kind == reflect.String && reflect.TypeOf(n.Value).Kind() == kind:
		out.SetString(fmt.Sprint(n.Value))
	default:
		*problems = append(*problems, n.Mismatch(wanted[kind]))
	}
}

var wanted = map[reflect.Kind]string{
	reflect.Struct: "a map", reflect.Map: "a map", reflect.Slice: "a list",
	reflect.String: "text", reflect.Bool: "true or false", reflect.Int64: "a whole number",
}

// Mismatch says that n is not of the wanted type, such as "text" or "a map".
func (n Node) Mismatch(want string) spec.Problem {
	name := "the document"
	found := Describe(n.Value)
	if len(n.path) > 0 {
		name = resource.Path(n.path).String()
	}
	message := fmt.Sprintf("%s must be %s, and is %s", name, want, found)
	if want == "text" && (found == "a number" || found == "a boolean") {
		message += "; put it in quotes"
	}
	return spec.Problem{Pos: n.Pos(), Message: message}
}

func fieldsOf(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields[name] = f.Index
		}
	}
	return fields
}

// maxListed is the most choices that a message spells out.
const maxListed = 12

// Suggest returns a clause that names the choice that word may be a misspelling
// of, or else the choices.
func Suggest(word string, choices []string) string {
	choices = slices.Sorted(slices.Values(choices))
	near := Nearest(word, choices)
	if near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(choices) == 0:
		return "there are none"
	case len(choices) > maxListed:
		choices = append(choices[:maxListed], "...")
	}
	return "choose from " + strings.Join(choices, ", ")
}

// Nearest returns the choice that word may be a misspelling of, or "".
func Nearest(word string, choices []string) (nearest string) {
	least := min(len(word)/3, 3) + 2
	for _, choice := range choices {
		if len(word) >= len(choice)+least {
			continue
		}
		d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if d < least {
			nearest = choice
			least = d
		}
	}
	return nearest
}
