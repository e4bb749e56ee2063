package lookup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// store is a place that secrets are kept in.
type store interface {
	read(ctx context.Context, r ref) (string, error)
}

const supported = "use vault, env, file or fake"

// unsupported lists the other stores that a Kusion Spec can name.
var unsupported = []string{"aws", "alicloud", "azure", "viettelcloud", "onpremises"}

// openStore reads a lookup's revealed Config. It does no I/O.
func openStore(config resource.Body) (store, error) {
	stores, _ := config["store"].(resource.Body)
	names := slices.Sorted(maps.Keys(stores))
	if len(names) > 1 { // a generated Spec lists the stores that it does not use as null
		names = slices.DeleteFunc(names, func(name string) bool { return stores[name] == nil })
	}
	if len(names) != 1 {
		return nil, fmt.Errorf("secretStore.provider must name one store, and names %d; %s", len(names), supported)
	}
	var s store
	switch name := names[0]; {
	case name == "vault":
		s = &vaultStore{}
	case name == "env":
		s = &envStore{}
	case name == "file":
		base, _ := config["dir"].(string)
		s = &fileStore{base: base}
	case name == "fake":
		s = &fakeStore{}
	case slices.Contains(unsupported, name):
		return nil, fmt.Errorf("the secret store %q is not supported; %s", name, supported)
	default:
		return nil, fmt.Errorf("there is no secret store %q; %s", name, supported)
	}
	settings, err := json.Marshal(stores[names[0]])
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(settings))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(s)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("secretStore.provider.%s cannot be a %s", strings.Trim(names[0]+"."+wrong.Field, "."), wrong.Value)
	} else if err != nil {
		return nil, fmt.Errorf("secretStore.provider.%s: %s", names[0], strings.TrimPrefix(err.Error(), "json: "))
	}
	return s, nil
}

// scalar is a setting that is text, though YAML may have read it as a number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsAny(string(data[:1]), `"{[n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

var errNoVersions = errors.New("this store keeps no versions; remove ?version")

// envStore reads the environment variable that has the secret's name.
type envStore struct{}

func (*envStore) read(_ context.Context, r ref) (string, error) {
	text, set := os.LookupEnv(r.name)
	switch {
	case r.version != "":
		return "", errNoVersions
	case !set:
		return "", fmt.Errorf("the environment variable %s is not set", r.name)
	case text == "": // how CI systems pass a secret that they do not have
		return "", fmt.Errorf("the environment variable %s is empty", r.name)
	}
	return r.fromText(text)
}

// maxSecretFile is the most that a Kubernetes Secret holds.
const maxSecretFile = 1 << 20

// fileStore reads files below one folder.
type fileStore struct {
	Dir  string `json:"dir"`
	base string
}

func (s *fileStore) read(_ context.Context, r ref) (string, error) {
	if r.version != "" {
		return "", errNoVersions
	}
	if !filepath.IsLocal(filepath.Join(r.name, r.property)) {
		return "", errors.New("it leads out of the store's folder")
	}
	path := filepath.Join(s.Dir, r.name)
	if !filepath.IsAbs(s.Dir) {
		path = filepath.Join(s.base, path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() && r.property != "" {
		path, r.property = filepath.Join(path, r.property), ""
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSecretFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSecretFile {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxSecretFile>>20)
	}
	// An editor ends a one-line file with a line break, which is not part of a password.
	text := string(data)
	if line, rest, ended := strings.Cut(text, "\n"); ended && rest == "" {
		text = strings.TrimPrefix(strings.TrimSuffix(line, "\r"), "\ufeff")
	}
	return r.fromText(text)
}

// fakeStore holds its secrets in the Spec itself.
type fakeStore struct {
	Data []struct {
		Key      scalar         `json:"key"`
		Value    scalar         `json:"value"`
		ValueMap map[string]any `json:"valueMap"`
		Version  scalar         `json:"version"`
	} `json:"data"`
}

func (s *fakeStore) read(_ context.Context, r ref) (string, error) {
	for _, entry := range s.Data {
		switch {
		case string(entry.Key) != r.name || string(entry.Version) != r.version:
		case len(entry.ValueMap) > 0 && (r.property != "" || entry.Value == ""):
			return r.fromFields(entry.ValueMap)
		default:
			return r.fromText(string(entry.Value))
		}
	}
	return "", fmt.Errorf("the fake store has no entry with the key %q and the version %q", r.name, r.version)
}
