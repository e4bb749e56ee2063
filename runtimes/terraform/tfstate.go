package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/journal/resource"
)

// StateObject is one object in a state file of Terraform or OpenTofu.
type StateObject struct {
	// Address is as those tools write it, such as module.db.random_id.suffix[0].
	Address string
	Type    string
	// Provider is "host/namespace/name". A state records no version and no settings.
	Provider string
	// DependsOn holds the addresses of other objects.
	DependsOn []string
	// Outputs and Private are what the runtime's Import takes.
	Outputs, Private resource.Body
}

const (
	stateVersion    = 4
	builtinProvider = "terraform.io/builtin/terraform"
)

type stateFile struct {
	Version   int             `json:"version"`
	Encrypted json.RawMessage `json:"encrypted_data"`
	Resources []stateResource `json:"resources"`
}

type stateResource struct {
	Module    string          `json:"module"`
	Mode      string          `json:"mode"`
	Type      string          `json:"type"`
	Name      string          `json:"name"`
	Provider  string          `json:"provider"`
	Instances []stateInstance `json:"instances"`
}

type stateInstance struct {
	Key             any             `json:"index_key"`
	Provider        string          `json:"provider"`
	Status          string          `json:"status"`
	Deposed         string          `json:"deposed"`
	SchemaVersion   int64           `json:"schema_version"`
	Attributes      json.RawMessage `json:"attributes"`
	IdentityVersion int64           `json:"identity_schema_version"`
	Identity        json.RawMessage `json:"identity"`
	Sensitive       [][]stateStep   `json:"sensitive_attributes"`
	Private         []byte          `json:"private"`
	Dependencies    []string        `json:"dependencies"`
}

// stateStep is an attribute's name, or an element's key with its type.
type stateStep struct {
	Value any `json:"value"`
}

var (
	providerInState = regexp.MustCompile(`provider\["([^"]+)"\]`)
	instanceKey     = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)
)

// ReadState returns the objects in a state file of version 4, and the addresses of
// what it leaves out because nothing stands behind it: data sources, and the
// resources that are built into those tools.
func ReadState(data []byte) (objects []StateObject, leftOut []string, err error) {
	var file stateFile
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // PowerShell redirects to UTF-16
	err = json.Unmarshal(data, &file)
	switch {
	case file.Encrypted != nil:
		return nil, nil, errors.New("the state is encrypted; write it out in clear with 'tofu state pull'")
	case err != nil:
		return nil, nil, fmt.Errorf("it is not a state file in JSON: %w", err)
	case file.Version == 0:
		return nil, nil, errors.New("it is not a state file; 'tofu state pull' or 'terraform state pull' prints one")
	case file.Version != stateVersion:
		return nil, nil, fmt.Errorf("the state has version %d, and reckon reads version %d", file.Version, stateVersion)
	}
	var faults []error
	// A dependency names a resource without any key, and stands for all its instances.
	instances := map[string][]string{}
	for _, r := range file.Resources {
		name := r.address()
		if r.Mode != "managed" || strings.Contains(r.Provider, builtinProvider) {
			leftOut = append(leftOut, name)
			continue
		}
		for _, instance := range r.Instances {
			o, err := r.object(name, instance)
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", o.Address, err))
			}
			objects = append(objects, o)
			bare := instanceKey.ReplaceAllString(name, "")
			instances[bare] = append(instances[bare], o.Address)
		}
	}
	for i, o := range objects {
		var addresses []string
		for _, name := range o.DependsOn {
			addresses = append(addresses, instances[instanceKey.ReplaceAllString(name, "")]...)
		}
		slices.Sort(addresses)
		objects[i].DependsOn = slices.DeleteFunc(slices.Compact(addresses), func(a string) bool { return a == o.Address })
	}
	if len(faults) > 0 {
		return objects, leftOut, errors.Join(faults...)
	}
	return objects, leftOut, noteParts(objects)
}

// noteParts tells each object of those that are attached to it: its dependents that have
// its id as an attribute.
func noteParts(objects []StateObject) error {
	ids := map[string]any{}
	for _, o := range objects {
		ids[o.Address] = o.Outputs["id"]
	}
	parts := map[string][][]string{}
	for _, o := range objects {
		for _, address := range o.DependsOn {
			id, _ := ids[address].(string)
			holdsID := func(value any) bool { return id != "" && resource.Equal(value, id) }
			if slices.ContainsFunc(slices.Collect(maps.Values(o.Outputs)), holdsID) {
				parts[address] = append(parts[address], textsIn(o.Outputs))
			}
		}
	}
	for i, o := range objects {
		rec, err := readRecord(o.Private)
		if err != nil {
			return err
		}
		rec.Parts = parts[o.Address]
		objects[i].Private, err = rec.body()
		if err != nil {
			return err
		}
	}
	return nil
}

func (r stateResource) address() string {
	address := r.Type + "." + r.Name
	if r.Mode != "managed" {
		address = r.Mode + "." + address
	}
	return strings.TrimPrefix(r.Module+"."+address, ".")
}

func (r stateResource) object(name string, in stateInstance) (o StateObject, err error) {
	o = StateObject{Address: name, Type: r.Type, DependsOn: in.Dependencies}
	switch key := in.Key.(type) {
	case string:
		o.Address += fmt.Sprintf("[%q]", key)
	case float64:
		o.Address += fmt.Sprintf("[%d]", int(key))
	}
	source := providerInState.FindStringSubmatch(cmp.Or(in.Provider, r.Provider))
	switch {
	case in.Deposed != "":
		return o, errors.New("an old object still awaits deletion; finish that with the tool that wrote the state")
	case source == nil || json.Unmarshal(in.Attributes, &o.Outputs) != nil || o.Outputs == nil:
		return o, errors.New("it is recorded in a form from before Terraform 0.13; apply once with a later release")
	}
	o.Provider = source[1]
	for _, path := range in.Sensitive {
		if len(path) > 0 {
			markAt(o.Outputs, path)
		}
	}
	o.Private, err = record{
		SchemaVersion: in.SchemaVersion, Private: in.Private, State: in.Attributes, Tainted: in.Status == "tainted",
		IdentityVersion: in.IdentityVersion, Identity: in.Identity,
	}.body()
	return o, err
}

// markAt returns v, changed in place, with the value at path marked secret. Where
// the path cannot be followed, all that it has led to is.
func markAt(v any, path []stateStep) any {
	if v == nil {
		return nil
	}
	if len(path) == 0 {
		return resource.NewSecret(v)
	}
	key := path[0].Value
	if typed, ok := key.(map[string]any); ok {
		key = typed["value"]
	}
	name, _ := key.(string)
	index, isIndex := key.(float64)
	switch t := v.(type) {
	case map[string]any:
		if child, ok := t[name]; ok {
			t[name] = markAt(child, path[1:])
			return t
		}
	case []any:
		i := int(index)
		if isIndex && i >= 0 && i < len(t) {
			t[i] = markAt(t[i], path[1:])
			return t
		}
	}
	return resource.NewSecret(v)
}
