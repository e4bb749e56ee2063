package credential_test

import (
	"testing"

	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

func TestOnlyWhatMayGiveAccessStaysMasked(t *testing.T) {
	for _, c := range []struct {
		name, value string
		fromSecret  bool
		masked      bool
	}{
		{name: "host", value: "db.example.test"},
		{name: "region", value: "us-east-1"},
		{name: "username", value: "deployer"},
		{name: "sslmode", value: "disable"},
		{name: "skip_credentials_validation", value: "true"},
		{name: "host", value: "db.example.test", fromSecret: true, masked: true},
		{name: "url", value: "https://deployer:hunter22@example.test", masked: true},
		{name: "access_key", value: "AKIAEXAMPLE", masked: true},
		{name: "licence", value: "in-doubt", masked: true},
	} {
		config := provenance.Store(
			resource.Body{"provider": "a/b/1.0.0", "settings": resource.Body{c.name: resource.NewSecret(c.value)}},
			[]provenance.Origin{{Path: resource.Path{"settings", c.name}, Secret: c.fromSecret}},
		)
		var secrets resource.Redactor
		secrets.Learn(credential.Unmask(config))
		if masked := secrets.Holds(c.value); masked != c.masked {
			t.Errorf("%s = %s: masked is %t", c.name, c.value, masked)
		}
	}
}

func TestAnotherBodyKeepsItsSecrets(t *testing.T) {
	body := resource.Body{"provider": "x", "kind": "Value", "settings": resource.Body{"host": resource.NewSecret("hidden")}}
	if !resource.Contains[resource.Secret](credential.Unmask(body)) {
		t.Error("the secret lost its mark")
	}
}
