package annotation

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

var nelmRows = []row{
	{"werf.io/weight", into(parseInt, func(s *subject) *int { return &s.Rules.Weight })},
	{"werf.io/deploy-on", func(s *subject, value, _ string) (err error) {
		s.moments, err = parseMoments(value, true)
		return err
	}},
	{"werf.io/deploy-dependency-*", deployDependency},
	{"werf.io/delete-dependency-*", deleteDependency},
	{"*.dependency.werf.io", olderDependency},
	{"*.external-dependency.werf.io", externalDependency},
	{"*.external-dependency.werf.io/resource", externalResource},
	{"*.external-dependency.werf.io/namespace", externalNamespace},
	{"werf.io/delete-policy", func(s *subject, value, _ string) error {
		var ifImmutable bool
		s.recreate = false
		s.deleteOnSuccess = false
		s.deleteOnFailure = false
		err := raise(value, map[string]*bool{
			"before-creation": &s.recreate, "before-creation-if-immutable": &ifImmutable, "succeeded": &s.deleteOnSuccess, "failed": &s.deleteOnFailure,
		})
		if ifImmutable {
			s.Rules.Replace = resource.ReplaceIfImmutable
		}
		return err
	}},
	{"werf.io/resource-policy", func(s *subject, value, _ string) error {
		r := &s.Rules
		r.Retain = false
		return raise(value, map[string]*bool{
			"skip-create": &r.SkipCreate, "skip-update": &r.SkipUpdate, "skip-recreate": &r.SkipReplace, "skip-delete": &r.Retain, "keep": &r.Retain,
		})
	}},
	{"werf.io/ownership", func(s *subject, value, _ string) (err error) {
		s.owned, err = choose(value, map[string]bool{"release": true, "anyone": false})
		if !s.owned {
			s.Rules.Adopt = true
			temporary := s.isHook || s.recreate || s.deleteOnSuccess
			s.Rules.Retain = s.Rules.Retain || !temporary
		}
		return err
	}},
	{"werf.io/delete-propagation", into(parsePropagation, func(s *subject) *string { return &s.Rules.Propagation })},
	{"werf.io/replicas-on-creation", func(s *subject, value, _ string) error {
		n, err := parseCount(value)
		s.Inputs = manifest.Set(s.Inputs, int64(n), "spec", "replicas")
		s.Rules.CreateOnlyFields = append(slices.Clip(s.Rules.CreateOnlyFields), "spec.replicas")
		return err
	}},
	{"werf.io/track-termination-mode", func(s *subject, value, _ string) error {
		noWait, err := choose(value, map[string]bool{"WaitUntilResourceReady": false, "NonBlocking": true})
		s.Rules.NoWait = noWait && !s.options.WaitIgnored
		return err
	}},
	{"werf.io/fail-mode", func(s *subject, value, _ string) (err error) {
		s.Rules.IgnoreUnready, err = choose(value, map[string]bool{"FailWholeDeployProcessImmediately": false, "IgnoreAndContinueDeployProcess": true})
		return err
	}},
	{"werf.io/failures-allowed-per-replica", func(s *subject, value, _ string) error {
		n, err := parseCount(value)
		s.readiness().FailuresPerReplica = &n
		return err
	}},
	{"werf.io/no-activity-timeout", into(parseDuration, func(s *subject) *time.Duration { return &s.readiness().NoActivity })},
	{"werf.io/ignore-readiness-probe-fails-for-*", ignored("a failing probe never ends a wait before its timeout, so no grace period is needed")},
	{"werf.io/sensitive", func(s *subject, value, _ string) error {
		sensitive, err := parseBool(value)
		if err == nil && !sensitive && s.head.GroupKind() == "Secret" {
			return notHonoured("a Secret's data is always sealed")
		}
		s.Sensitive = s.Sensitive || sensitive
		return err
	}},
	{"werf.io/sensitive-paths", sensitivePaths},
	{"werf.io/log-regex", logFilter(false)},
	{"werf.io/log-regex-for-*", logFilter(false)},
	{"werf.io/log-regex-skip", logFilter(true)},
	{"werf.io/log-regex-skip-for-*", logFilter(true)},
	{"werf.io/skip-logs", into(parseBool, func(s *subject) *bool { return &s.logs().Skip })},
	{"werf.io/show-service-messages", into(parseBool, func(s *subject) *bool { return &s.logs().Events })},
	{"werf.io/skip-logs-for-containers", into(parseList, func(s *subject) *[]string { return &s.followed().SkipContainers })},
	{"werf.io/show-logs-only-for-containers", into(parseList, func(s *subject) *[]string { return &s.followed().Containers })},
	{"werf.io/show-logs-only-for-number-of-replicas", func(s *subject, value, _ string) (err error) {
		s.followed().Replicas, err = parseCount(value)
		s.logs().Skip = s.logs().Skip || s.logs().Replicas == 0
		return err
	}},
	{key: "werf.io/version"},
	{key: "project.werf.io/*"},
	{key: "ci.werf.io/*"},
}

// followed turns logs on: whoever filters them expects to see them, as Nelm shows them.
func (s *subject) followed() *resource.Logs {
	s.logs().Follow = true
	return s.logs()
}

func logFilter(drop bool) func(*subject, string, string) error {
	return func(s *subject, pattern, container string) error {
		logs := s.followed()
		logs.Filters = append(logs.Filters, resource.LogFilter{Container: container, Pattern: pattern, Drop: drop})
		_, err := regexp.Compile(pattern)
		return err
	}
}

// simplePath matches the JSONPaths that name fields one by one.
var simplePath = regexp.MustCompile(`^([\w*/-]+|\[(\d+|\*|"[^"]*")\])(\.[\w*/-]+|\.?\[(\d+|\*|"[^"]*")\])*$`)

// sensitivePaths seals the whole object for a JSONPath with a filter or a descent,
// since to hide too much does no harm.
func sensitivePaths(s *subject, value, _ string) error {
	for _, text := range list(value) {
		text = strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(text, "$"), "."), "'", `"`)
		if path, err := resource.ParsePath(text); err == nil && simplePath.MatchString(text) {
			s.SecretPaths = append(s.SecretPaths, path)
		} else {
			s.Sensitive = true
		}
	}
	return nil
}
