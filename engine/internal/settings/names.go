package settings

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
)

var (
	// embeddedCredential matches the credentials inside a URL or a connection string.
	embeddedCredential = regexp.MustCompile(`(?i)[^/@\s]*@|\b(user\w*|uid|password|pwd|token|sig)=[^;&\s]*`)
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

// isAddress reports whether a setting is known to say where the target is.
func isAddress(path resource.Path) bool {
	return addressName.MatchString(nameOf(path)) || slices.Contains(path, "endpoints")
}

// isCredential reports whether a setting says who is calling. fromSecret says that its
// value came from a secret store or a secret setting.
func isCredential(path resource.Path, fromSecret bool) bool {
	if isAddress(path) {
		return false
	}
	named := credentialName.MatchString(strings.ToLower(path[1:].String())) || userName.MatchString(nameOf(path))
	return named || fromSecret
}

// withoutCredentials returns a URL or a connection string without the credentials in
// it, and any other value as it is.
func withoutCredentials(value any) any {
	if text, ok := value.(string); ok {
		return embeddedCredential.ReplaceAllString(text, "")
	}
	return value
}

// mayShow reports whether a value that did not come from a secret is certainly no
// credential either. Whatever is in doubt stays masked.
func mayShow(path resource.Path, value any) bool {
	switch value := value.(type) {
	case nil, bool, resource.Unknown:
		return true
	case string:
		harmlessName := isAddress(path) || userName.MatchString(nameOf(path))
		return harmlessName && plainValue.MatchString(value)
	case resource.Reference:
		return false
	}
	return !isCredential(path, false)
}
