// Package provenance says where in a Spec the values of a provider's Config came from,
// and which of them were made from settings of the project. The loader writes that
// into the Config, and the engine reads it back.
package provenance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// field is the field of a Config that lists its origins. Runtimes ignore it.
const field = "origins"

// Origin says that a value in a resource's Config was made from settings of the
// project. With it, a command that reads no input can still learn that a password has
// been changed since.
type Origin struct {
	Path resource.Path
	// Parts alternates between literal text and the key of a setting, and starts and
	// ends with text, which may be empty. It is nil for a secret of another origin.
	Parts []string
	// Secret says that the value, or one of the settings, is secret.
	Secret bool
}

// Fill returns the value as the settings give it now.
func (o Origin) Fill(setting func(key string) (any, error)) (any, error) {
	if o.Parts == nil {
		return nil, errors.New("the value is not made from settings")
	}
	var text strings.Builder
	for i, part := range o.Parts {
		if i%2 == 0 {
			text.WriteString(part)
			continue
		}
		value, err := setting(part)
		if err != nil {
			return nil, err
		}
		wholeValue := len(o.Parts) == 3 && o.Parts[0] == "" && o.Parts[2] == ""
		if wholeValue {
			return resource.Reveal(value), nil
		}
		fmt.Fprint(&text, resource.Reveal(value))
	}
	return text.String(), nil
}

// Store returns a Config that lists the given origins, and no others.
func Store(config resource.Body, origins []Origin) resource.Body {
	config = maps.Clone(config)
	delete(config, field)
	var stored []any
	for _, origin := range origins {
		var parts []any
		for i, part := range origin.Parts {
			// The text around a setting is part of a sealed value, so it is sealed too.
			if i%2 == 0 && part != "" {
				parts = append(parts, resource.NewSecret(part))
			} else {
				parts = append(parts, part)
			}
		}
		stored = append(stored, resource.Body{"path": origin.Path.String(), "parts": parts, "secret": origin.Secret})
	}
	if stored != nil {
		config[field] = stored
	}
	return config
}

// Load returns the origins that a Config lists.
func Load(config resource.Body) []Origin {
	stored, _ := resource.Reveal(config[field]).([]any)
	var origins []Origin
	for _, element := range stored {
		fields, _ := element.(resource.Body)
		pathText, _ := fields["path"].(string)
		path, err := resource.ParsePath(pathText)
		if err != nil {
			continue
		}
		origin := Origin{Path: path, Secret: fields["secret"] == true}
		parts, _ := fields["parts"].([]any)
		for _, part := range parts {
			origin.Parts = append(origin.Parts, fmt.Sprint(part))
		}
		origins = append(origins, origin)
	}
	return origins
}

// SettingFields returns the fields of a provider's Config that hold settings, each with
// the name that it has in a Spec.
func SettingFields() map[string]string {
	return map[string]string{"settings": "providerMeta", "env": "context"}
}

// Settings returns the settings in a provider's Config, under the names of a Spec.
func Settings(config resource.Body) resource.Body {
	settings := resource.Body{}
	for field, name := range SettingFields() {
		if config[field] != nil {
			settings[name] = config[field]
		}
	}
	return settings
}

// FromSecret reports whether the value at a path came from a secret, as far as origins tell.
func FromSecret(origins []Origin, path resource.Path) bool {
	return slices.ContainsFunc(origins, func(o Origin) bool {
		return o.Secret && len(o.Path) <= len(path) && slices.Equal(o.Path, path[:len(o.Path)])
	})
}

// IsProviderConfig reports whether a body is the Config of a provider's resource. No
// resource's own fields look like one, since no provider may have an argument "provider".
func IsProviderConfig(body resource.Body) bool {
	if _, named := body["provider"].(string); !named {
		return false
	}
	for name := range body {
		if name != "provider" && name != field && SettingFields()[name] == "" {
			return false
		}
	}
	return true
}

// SetSetting puts a value among a provider's settings, under a name such as "endpoints.s3".
// A part of the name that has dots of its own is written as in tags["a.b"].
func SetSetting(settings resource.Body, name, value string) error {
	path, err := resource.ParsePath(name)
	if err != nil {
		return err
	}
	last := len(path) - 1
	for i, key := range path[:last] {
		if settings[key] == nil {
			settings[key] = resource.Body{}
		}
		inner, isMap := settings[key].(resource.Body)
		if !isMap {
			return fmt.Errorf("the setting %s is given both a value and settings of its own; remove one of them", path[:i+1])
		}
		settings = inner
	}
	settings[path[last]] = value
	return nil
}
