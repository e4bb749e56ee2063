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
	name := names[0]
	s, err := newStore(name, config)
	if err != nil {
		return nil, err
	}
	err = decodeSettings(stores[name], s)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("secretStore.provider.%s cannot be a %s", strings.Trim(name+"."+wrong.Field, "."), wrong.Value)
	}
	if err != nil {
		return nil, fmt.Errorf("secretStore.provider.%s: %s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return s, nil
}

// newStore returns the named store, whose settings are yet to be filled in.
func newStore(name string, config resource.Body) (store, error) {
	switch name {
	case "vault":
		return &vaultStore{}, nil
	case "env":
		return &envStore{}, nil
	case "file":
		base, _ := config["dir"].(string)
		return &fileStore{base: base}, nil
	case "fake":
		return &fakeStore{}, nil
	}
	if slices.Contains(unsupported, name) {
		return nil, fmt.Errorf("the secret store %q is not supported; %s", name, supported)
	}
	return nil, fmt.Errorf("there is no secret store %q; %s", name, supported)
}

func decodeSettings(settings any, into store) error {
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// scalar is a setting that is text, though YAML may have read it as a number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	isNumberOrBool := !strings.ContainsAny(string(data[:1]), `"{[n`)
	if !isNumberOrBool {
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

func (s *fileStore) folder() string {
	if filepath.IsAbs(s.Dir) {
		return s.Dir
	}
	return filepath.Join(s.base, s.Dir)
}

func (s *fileStore) read(_ context.Context, r ref) (string, error) {
	if r.version != "" {
		return "", errNoVersions
	}
	if !filepath.IsLocal(filepath.Join(r.name, r.property)) {
		return "", errors.New("it leads out of the store's folder")
	}
	path := filepath.Join(s.folder(), r.name)
	// In a folder, as a mounted Kubernetes Secret is, each property is a file.
	info, err := os.Stat(path)
	if err == nil && info.IsDir() && r.property != "" {
		path = filepath.Join(path, r.property)
		r.property = ""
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
	line, rest, ended := strings.Cut(text, "\n")
	if ended && rest == "" {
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
		if string(entry.Key) != r.name || string(entry.Version) != r.version {
			continue
		}
		wantsFields := r.property != "" || entry.Value == ""
		if wantsFields && len(entry.ValueMap) > 0 {
			return r.fromFields(entry.ValueMap)
		}
		return r.fromText(string(entry.Value))
	}
	return "", fmt.Errorf("the fake store has no entry with the key %q and the version %q", r.name, r.version)
}
