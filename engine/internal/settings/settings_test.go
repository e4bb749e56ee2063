package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

var layout = Layout(provenance.SettingFields())

func literal(settings resource.Body) Config {
	config := resource.Body{"provider": "some/provider/1.0.0", "settings": resource.NewSecret(settings)}
	return Config{Written: config, Resolved: config}
}

func lookedUp(name string, value any) Config {
	reference := resource.Reference{Parts: []resource.Part{{Key: "secret:x", Path: resource.Path{"value"}}}}
	return Config{Written: literal(resource.Body{name: reference}).Written, Resolved: literal(resource.Body{name: value}).Written}
}

func TestAChangedSettingIsToldByItsNameAndItsOrigin(t *testing.T) {
	for _, c := range []struct {
		name              string
		was, is           any
		fromSecret        bool
		credential, shown bool
	}{
		{"port", int64(5432), "5433", false, false, true},
		{"host", "a.example", "b.example", false, false, true},
		{"host", "a.example", "b.example", true, false, false},
		{"region", "eu-west-1", "us-east-1", false, false, true},
		{"address", "https://a.example:8200", "https://b.example:8200", false, false, true},
		{"username", "ann", "bob", false, true, true},
		{"password", "one", "two", false, true, false},
		{"password", int64(1234), int64(4321), false, true, false},
		{"access_key", "one", "two", false, true, false},
		{"token", "one", "two", false, true, false},
		{"AWS_SECRET_ACCESS_KEY", "one", "two", false, true, false},
		{"token_url", "https://a.example", "https://b.example", false, false, true},
		{"webhook_url", "https://a.example/one", "https://a.example/two", false, false, false},
		{"url", "postgres://ann:one@db/app", "postgres://ann:two@db/app", false, true, false},
		{"url", "postgres://ann:one@db/app", "postgres://ann:one@other/app", false, false, false},
		{"dsn", "host=db password=one", "host=db password=two", true, true, false},
		{"pat", "one", "two", false, false, false},
		{"pat", "one", "two", true, true, false},
	} {
		before, after := literal(resource.Body{c.name: c.was}), literal(resource.Body{c.name: c.is})
		if c.fromSecret {
			before, after = lookedUp(c.name, c.was), lookedUp(c.name, c.is)
		}
		changes := layout.Compare(before, after)
		if len(changes) != 1 {
			t.Fatalf("%+v: got %+v", c, changes)
		}
		change := changes[0]
		shown := strings.Contains(string(change.Shown.After), fmt.Sprint(c.is))
		if change.Shown.Path != "providerMeta."+c.name || change.Credential != c.credential || shown != c.shown {
			t.Errorf("%+v: got %s as %s, credential %v", c, change.Shown.Path, change.Shown.After, change.Credential)
		}
		if !change.Masked.Secret || strings.Contains(string(change.Masked.After), fmt.Sprint(c.is)) {
			t.Errorf("%+v: the journal would hold %s", c, change.Masked.After)
		}
	}
}

func TestANumberAndItsTextAreTheSameSetting(t *testing.T) {
	if changes := layout.Compare(literal(resource.Body{"port": int64(5432)}), literal(resource.Body{"port": "5432"})); changes != nil {
		t.Errorf("got %+v", changes)
	}
}

func TestSettingsAreBorrowedOnlyIfTheyDifferInCredentialsAlone(t *testing.T) {
	own := literal(resource.Body{"host": "a", "login": []any{resource.Body{"token": "one"}}}).Written
	for want, other := range map[bool]resource.Body{
		true:  {"host": "a", "login": []any{resource.Body{"token": "two"}}},
		false: {"host": "b", "login": []any{resource.Body{"token": "two"}}},
	} {
		borrowed, ok := layout.Borrow(own, literal(other).Written)
		if ok != want || (ok && !resource.Equal(borrowed["settings"], other)) {
			t.Errorf("from %v: got %v, %v", other, resource.Reveal(borrowed), ok)
		}
	}
}

func TestOnlyCredentialsFollowTheProjectsSettings(t *testing.T) {
	written := provenance.Store(literal(resource.Body{"host": "a", "password": "one", "url": "db://ann:one@a"}).Written, []provenance.Origin{
		{Path: resource.Path{"settings", "host"}, Parts: []string{"", "host", ""}},
		{Path: resource.Path{"settings", "password"}, Parts: []string{"", "password", ""}},
		{Path: resource.Path{"settings", "url"}, Parts: []string{"db://ann:", "password", "@a"}},
	})
	refilled, changed := layout.Refill(written, func(key string) (any, error) {
		return map[string]string{"host": "b", "password": "two"}[key], nil
	})
	want := resource.Body{"host": "a", "password": "two", "url": "db://ann:two@a"}
	if !changed || !resource.Equal(refilled["settings"], want) || !resource.Contains[resource.Secret](refilled["settings"]) {
		t.Errorf("got %v", resource.Reveal(refilled))
	}
}
