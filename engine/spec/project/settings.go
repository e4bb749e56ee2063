package project

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Settings are what differs from one stack to the next.
type Settings struct {
	Namespace  string            `json:"namespace,omitempty" jsonschema_description:"The default for -n."`
	Context    string            `json:"context,omitempty" jsonschema_description:"The default for --context."`
	State      string            `json:"state,omitempty" jsonschema_description:"The default for --state: a folder, kube://NAMESPACE, s3://BUCKET/PREFIX or a NATS URL."`
	Guard      string            `json:"guard,omitempty" jsonschema:"enum=standard,enum=strict" jsonschema_description:"The default for --guard."`
	StampTags  *bool             `json:"stampTags,omitempty" jsonschema_description:"The default for --stamp-tags."`
	Config     map[string]any    `json:"config,omitempty" jsonschema_description:"Values that any input reads as ${reckon:config.KEY}."`
	Secrets    map[string]string `json:"secrets,omitempty" jsonschema_description:"More such values, encrypted by reckon config set --secret."`
	Recipients []string          `json:"recipients,omitempty" jsonschema_description:"The age public keys that new secrets are encrypted for."`

	Values map[string]map[string]any `json:"values,omitempty" jsonschema_description:"Chart values by the name of a source. They override the source's own."`
}

// For returns the settings of a stack. Those of the file's top level are weakest,
// then those of each glob that matches, shortest first, then those of its name.
func (f *File) For(stack string) Settings {
	merged := Settings{Config: map[string]any{}, Secrets: map[string]string{}}
	merged.override(f.Settings)
	for _, pattern := range f.patterns(stack) {
		merged.override(f.Stacks[pattern])
	}
	return merged
}

// patterns lists the entries under stacks that apply to a stack, weakest first. An
// entry may leave out the tenant and the project.
func (f *File) patterns(stack string) (matched []string) {
	for pattern := range f.Stacks {
		segments := strings.Split(stack, "/")
		tail := strings.Join(segments[max(len(segments)-1-strings.Count(pattern, "/"), 0):], "/")
		ok, _ := path.Match(pattern, tail)
		if ok || pattern == tail {
			matched = append(matched, pattern)
		}
	}
	exact := func(pattern string) int {
		if IsPattern(pattern) {
			return 0
		}
		return 1
	}
	slices.SortFunc(matched, func(a, b string) int { return cmp.Or(exact(a)-exact(b), len(a)-len(b), cmp.Compare(a, b)) })
	return matched
}

func (s *Settings) override(by Settings) {
	s.Namespace = cmp.Or(by.Namespace, s.Namespace)
	s.Context = cmp.Or(by.Context, s.Context)
	s.State = cmp.Or(by.State, s.State)
	s.StampTags = cmp.Or(by.StampTags, s.StampTags)
	s.Guard = cmp.Or(by.Guard, s.Guard)
	for key, value := range by.Config {
		s.Config[key] = value
		delete(s.Secrets, key)
	}
	for key, value := range by.Secrets {
		s.Secrets[key] = value
		delete(s.Config, key)
	}
	if by.Recipients != nil {
		s.Recipients = by.Recipients
	}
	for source, values := range by.Values {
		if s.Values == nil {
			s.Values = map[string]map[string]any{}
		}
		s.Values[source] = loader.MergeMaps(s.Values[source], values)
	}
}

// With returns the settings with some plain ones changed. A key may lead into a
// setting that is a map, as "db.port" does.
func (s Settings) With(config map[string]any) (Settings, error) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if _, secret := s.Secrets[key]; secret {
			return s, fmt.Errorf("%q is a secret setting, and what is given for one run is recorded in clear; change it with: reckon config set --secret %s", key, key)
		}
		segments := strings.Split(key, ".")
		_, standsAlone := s.Config[key]
		if standsAlone || manifest.Map(s.Config, segments[0]) == nil {
			segments = []string{key}
		}
		s.Config = manifest.Set(s.Config, config[key], segments...)
	}
	return s, nil
}

// Keys lists the keys of the plain and the secret settings, in order.
func (s Settings) Keys() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.Config)), maps.Keys(s.Secrets))))
}

// Identity gives the key that opens secret settings. It is called only if one is needed.
type Identity func() (*age.X25519Identity, error)

// Get returns a setting, or a value inside one, as in "db.ports[0]". A secret
// setting is returned as a [resource.Secret].
func (s Settings) Get(key string, identity Identity) (any, error) {
	if encrypted, ok := s.Secrets[key]; ok {
		text, err := decrypt(encrypted, identity)
		if err != nil {
			return nil, fmt.Errorf("the secret setting %q cannot be read: %w", key, err)
		}
		return resource.NewSecret(text), nil
	}
	if value, ok := s.Config[key]; ok {
		return value, nil
	}
	if p, err := resource.ParsePath(key); err == nil {
		if value, ok := resource.Lookup(s.Config, p); ok {
			return value, nil
		}
	}
	near := document.Nearest(key, s.Keys())
	if near != "" {
		return nil, fmt.Errorf("the stack has no setting %q; did you mean %q?", key, near)
	}
	return nil, fmt.Errorf("the stack has no setting %q; add it with: reckon config set %s VALUE", key, key)
}

func encrypt(text string, recipients []string) (string, error) {
	var to []age.Recipient
	for _, written := range recipients {
		recipient, err := age.ParseX25519Recipient(written)
		if err != nil {
			// The text is left out: it might be a private key given by mistake.
			return "", errors.New("one of the recipients is not an age public key; one starts with age1")
		}
		to = append(to, recipient)
	}
	var box bytes.Buffer
	w, err := age.Encrypt(&box, to...)
	if err != nil {
		return "", err
	}
	_, err = io.WriteString(w, text)
	err = errors.Join(err, w.Close())
	return base64.StdEncoding.EncodeToString(box.Bytes()), err
}

func decrypt(encrypted string, identity Identity) (string, error) {
	box, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encrypted), ""))
	if err != nil || !bytes.HasPrefix(box, []byte("age-encryption.org/")) {
		return "", errors.New("it is not encrypted; write it with reckon config set --secret")
	}
	var key *age.X25519Identity
	if identity != nil {
		key, err = identity()
		if err != nil {
			return "", err
		}
	}
	if key == nil {
		return "", errors.New("there is no key; set RECKON_KEY_FILE or RECKON_KEY")
	}
	r, err := age.Decrypt(bytes.NewReader(box), key)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return "", fmt.Errorf("it was not encrypted for the key %s; add that to recipients, and have someone who can read the value set it again", key.Recipient())
	}
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	return string(text), err
}
