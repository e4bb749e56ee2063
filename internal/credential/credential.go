// Package credential tells the credentials among a provider's settings from the rest,
// such as its host and its region. It does no I/O.
//
// A provider's schema cannot be trusted to say which is which: the AWS provider marks none
// of its keys as sensitive. So a setting is judged by its name and by where its value came
// from, and whatever is in doubt is hidden. A path starts with the field of the Config that
// holds the setting, as in "settings.endpoints.ec2".
package credential

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// These patterns match the names of settings and of environment variables, such as
// "secret_key" and "PGHOST", in lower case.
var (
	addressName = regexp.MustCompile(`(host|hostname|port|endpoint|url|uri|addr|address|server|dsn|connection_string|` +
		`region|zone|datacenter|cluster|context|namespace|database|dbname|profile|role_arn|config_path|` +
		`(project|account|subscription|tenant|org|organization)(_id)?)s?$`)
	hostName       = regexp.MustCompile(`(host|hostname|endpoint|url|uri|addr|address|server|dsn|connection_string)s?$`)
	credentialName = regexp.MustCompile(`pass|pwd|secret|token|key|credential|auth|cert|jwt|session|cookie|header|login|client_id`)
	userName       = regexp.MustCompile(`(^|_|pg)user(_?name)?$`)
	choiceName     = regexp.MustCompile(`(mode|scheme)$`)
)

var (
	// embedded matches the credentials inside a URL or a connection string.
	embedded = regexp.MustCompile(`(?i)[^/@\s]*@|\b(user\w*|uid|password|pwd|token|sig)=[^;&\s]*`)
	// plainValue matches a word, a host with its port, and a URL that has nothing more.
	plainValue = regexp.MustCompile(`^([a-z]+://)?[\w.-]*(:\d+)?/?$`)
)

// nameOf returns the last segment of a path that is not the index of a list.
func nameOf(path resource.Path) string {
	for _, segment := range slices.Backward(path) {
		if strings.Trim(segment, "0123456789") != "" {
			return strings.ToLower(segment)
		}
	}
	return ""
}

// IsAddress reports whether a setting is known to say where the target is.
func IsAddress(path resource.Path) bool {
	return addressName.MatchString(nameOf(path)) || slices.Contains(path, "endpoints")
}

// IsHost reports whether a setting names a server, which may have other names too.
func IsHost(path resource.Path) bool { return hostName.MatchString(nameOf(path)) }

// Is reports whether a setting says who is calling. fromSecret says that its value came
// from a secret store or a secret setting.
func Is(path resource.Path, fromSecret bool) bool {
	if IsAddress(path) {
		return false
	}
	named := credentialName.MatchString(strings.ToLower(path[1:].String())) || userName.MatchString(nameOf(path))
	return named || fromSecret
}

// Strip returns a URL or a connection string without the credentials in it, and any other
// value as it is.
func Strip(value any) any {
	if text, ok := value.(string); ok {
		return embedded.ReplaceAllString(text, "")
	}
	return value
}

// MayShow reports whether a value that did not come from a secret certainly gives no
// access either.
func MayShow(path resource.Path, value any) bool {
	switch value := value.(type) {
	case nil, bool, resource.Unknown:
		return true
	case string:
		name := nameOf(path)
		harmlessName := IsAddress(path) || userName.MatchString(name) || choiceName.MatchString(name)
		isSwitch := value == "true" || value == "false"
		return isSwitch || harmlessName && plainValue.MatchString(value)
	case resource.Reference:
		return false
	}
	return !Is(path, false)
}
