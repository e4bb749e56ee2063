package annotation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// argoPrefix starts each of Argo CD's annotations.
const argoPrefix = "argocd.argoproj.io/"

// A value that is not understood is a warning here, and never an error, since
// Argo CD passes over it too.
var argoRows = []row{
	{argoPrefix + "hook", argoHook},
	{argoPrefix + "hook-delete-policy", argoDeletePolicy},
	{argoPrefix + "sync-wave", argoSyncWave},
	{argoPrefix + "sync-options", argoSyncOptions},
	{argoPrefix + "compare-options", ignored("to leave fields out of a comparison, use reckon/ignore-fields")},
	{key: argoPrefix + "tracking-id"},
}

// onEverySync returns the moments of a stage in each kind of rollout. Argo CD does
// not tell an install from an upgrade or a rollback.
func onEverySync(stage resource.Stage) []resource.Moment {
	return []resource.Moment{
		{Stage: stage, Occasion: resource.Install},
		{Stage: stage, Occasion: resource.Upgrade},
		{Stage: stage, Occasion: resource.Rollback},
	}
}

var argoPhases = map[string][]resource.Moment{
	"PreSync":    onEverySync(resource.Pre),
	"Sync":       onEverySync(resource.Main),
	"PostSync":   onEverySync(resource.Post),
	"PreDelete":  {{Stage: resource.Pre, Occasion: resource.Delete}},
	"PostDelete": {{Stage: resource.Post, Occasion: resource.Delete}},
	"Skip":       nil,
	"SyncFail":   nil,
}

func argoHook(s *subject, value, _ string) (warning error) {
	if s.isHook { // Helm's annotation counts
		return nil
	}
	moments := []resource.Moment{}
	for _, word := range list(value) {
		phase, err := choose(word, argoPhases)
		switch {
		case err != nil:
			warning = notHonoured(err.Error())
		case word == "SyncFail":
			warning = notHonoured("no hook runs when a rollout fails, so SyncFail is passed over")
		}
		moments = append(moments, phase...)
	}

	// An earlier version of reckon deployed such an object as an ordinary one.
	// Reading the annotation at last must neither delete it nor run it again.
	if s.options.WasOrdinary != nil && s.options.WasOrdinary(s.head) {
		runsOnSync := slices.ContainsFunc(moments, func(m resource.Moment) bool { return m.Occasion != resource.Delete })
		if !runsOnSync {
			s.leaveAlone()
			return notHonoured("the stack already holds this as an ordinary object, so it is left as it is; to let go of it, take it out of the input for one apply")
		}
		if s.options.Unchanged(s.Rules.Source) {
			return warning
		}
	}

	s.isArgoHook = true
	s.moments = moments
	s.recreate = true
	s.Rules.Adopt = true
	// These kinds have no work to finish: they serve the hooks that do.
	group := s.head.Group()
	s.Rules.NoWait = group == "" && s.head.Kind != "Pod" || group == "rbac.authorization.k8s.io"
	return warning
}

// leaveAlone keeps the object in the stack, and never writes or deletes it.
func (s *subject) leaveAlone() {
	s.Rules.SkipCreate = true
	s.Rules.SkipUpdate = true
	s.Rules.SkipReplace = true
	s.Rules.Retain = true
	s.Rules.NoWait = true
}

func argoDeletePolicy(s *subject, value, _ string) error {
	if !s.isArgoHook {
		return nil
	}
	return raiseKnown(value, map[string]*bool{
		"BeforeHookCreation": &s.recreate, "HookSucceeded": &s.deleteOnSuccess, "HookFailed": &s.deleteOnFailure,
	})
}

func argoSyncWave(s *subject, value, _ string) error {
	if s.isHook { // Helm's weight counts
		return nil
	}
	wave, err := parseInt(value)
	if err != nil {
		return notHonoured(err.Error() + ", so it counts as 0")
	}
	s.Rules.Weight = wave
	return nil
}

func argoSyncOptions(s *subject, value, _ string) error {
	var unknown []string
	for _, option := range list(value) {
		switch option {
		case "Prune=false", "Delete=false":
			s.Rules.Retain = true
		case "Prune=confirm", "Delete=confirm":
			s.Rules.Precious = true
		case "Force=true":
			s.Rules.Replace = resource.ReplaceIfImmutable
		case "PrunePropagationPolicy=foreground":
			s.Rules.Propagation = "Foreground"
		case "PrunePropagationPolicy=background":
			s.Rules.Propagation = "Background"
		case "PrunePropagationPolicy=orphan":
			s.Rules.Propagation = "Orphan"
		case "Prune=true", "Delete=true", "Force=false", "Replace=false", "Validate=true",
			"ServerSideApply=true", "SkipDryRunOnMissingResource=true", "PruneLast=true", "ApplyOutOfSyncOnly=true":
			// reckon always works this way.
		default:
			unknown = append(unknown, option)
		}
	}
	if unknown != nil {
		return notHonoured(fmt.Sprintf("reckon has nothing like %s; any other option in it counts", strings.Join(unknown, " and ")))
	}
	return nil
}
