// Package importlist reads the list of existing objects that "reckon import" takes
// into a stack. Like a Spec, it is read strictly, and every fault is reported with
// its line.
package importlist

import (
	"errors"
	"io"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/journal/resource"
)

// Entry names one object. With a Provider it is that provider's; with the Type
// "File" it is a local file; and otherwise it is a Kubernetes object.
type Entry struct {
	// ID is what the target calls the object, and As what the stack will.
	ID       string `json:"id"`
	As       string `json:"as"`
	Type     string `json:"type"`
	Provider string `json:"provider"`
	// Settings are the provider's own.
	Settings map[string]any `json:"settings"`
}

// Item is an entry as the engine takes it.
type Item struct {
	ID       string
	Resource spec.Resource
}

// Item checks e. dir is the absolute folder from which a file's path starts.
func (e Entry) Item(dir string) (Item, error) {
	r := spec.Resource{ID: e.As, Type: e.Type}
	switch {
	case e.ID == "":
		return Item{}, errors.New("the id is empty; give what the target calls the object")
	case e.Provider != "" && e.Type != "":
		settings := resource.Body{}
		for name, value := range e.Settings {
			settings[name] = resource.NewSecret(value)
		}
		r.Runtime = spec.Terraform
		r.Config = resource.Body{"provider": e.Provider, "settings": settings, "env": resource.Body{}}
	case e.Provider != "":
		return Item{}, errors.New("a provider's resource needs a type, such as random_integer")
	case len(e.Settings) > 0:
		return Item{}, errors.New("settings need a provider")
	case e.Type == "File":
		r.Runtime = spec.Local
		r.Config = resource.Body{"dir": dir}
	case e.Type != "":
		return Item{}, errors.New("a type other than File needs a provider; a Kubernetes object has its kind in its id, as in deploy/web")
	default:
		r.Runtime = spec.Kubernetes
	}
	if r.ID == "" && r.Runtime != spec.Kubernetes {
		return Item{}, errors.New(`it needs an id in the stack; give one with "as"`)
	}
	return Item{e.ID, r}, nil
}

// Read reads the list in the file with the given name. dir is as for [Entry.Item].
func Read(name string, r io.Reader, dir string) (items []Item, err error) {
	data, err := document.ReadAll(r)
	if err != nil {
		return nil, spec.Problem{Pos: spec.Pos{File: name}, Message: err.Error()}
	}
	file := document.Parse(name, data)
	problems := file.Problems
	for _, doc := range file.Documents {
		var list struct {
			Imports []any `json:"imports"`
		}
		problems = append(append(problems, doc.Repeats()...), doc.Decode(&list)...)
		for _, node := range doc.Get("imports").Items() {
			var e Entry
			faults := node.Decode(&e)
			item, err := e.Item(dir)
			problems = append(problems, faults...)
			if len(faults) == 0 && err != nil {
				problems.Addf(node.Pos(), e.ID, "%v", err)
			}
			item.Resource.Pos = node.Pos()
			items = append(items, item)
		}
	}
	if len(items)+len(problems) == 0 {
		problems.Addf(spec.Pos{File: name}, "", `it names no object; list them under "imports:"`)
	}
	return items, problems.Err()
}
