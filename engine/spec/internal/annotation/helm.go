package annotation

import (
	"cmp"
	"slices"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// HelmHook is the annotation that makes an object a hook.
const HelmHook = "helm.sh/hook"

// lifecycle is what other tools' annotations say of when an object exists.
type lifecycle struct {
	// moments is nil for an object that is there on every occasion.
	moments []resource.Moment
	// isHook and isArgoHook say which tool's annotation made it a hook.
	isHook, isArgoHook bool
	// owned says that a hook may not take the place of someone else's object.
	owned                                      bool
	recreate, deleteOnSuccess, deleteOnFailure bool
}

var helmRows = []row{
	{HelmHook, func(s *subject, value, _ string) (err error) {
		if value == "crd-install" {
			return notHonoured("Helm 3 dropped crd-install, so this is deployed as an ordinary object")
		}
		s.isHook = true
		s.moments, err = parseMoments(value, false)
		if err != nil {
			s.moments = []resource.Moment{}
			return notHonoured("the object is left out, as Helm leaves it out, because " + err.Error())
		}
		return nil
	}},
	{"helm.sh/hook-weight", func(s *subject, value, _ string) (err error) {
		if !s.isHook {
			return nil
		}
		s.Rules.Weight, err = parseInt(value)
		if err != nil {
			return notHonoured(err.Error() + ", so it counts as 0, as it does in Helm")
		}
		return nil
	}},
	{"helm.sh/hook-delete-policy", func(s *subject, value, _ string) error {
		if !s.isHook {
			return nil
		}
		return raiseKnown(strings.ToLower(value), map[string]*bool{
			"before-hook-creation": &s.recreate, "hook-succeeded": &s.deleteOnSuccess, "hook-failed": &s.deleteOnFailure,
		})
	}},
	{"helm.sh/hook-output-log-policy", func(s *subject, value, _ string) error {
		s.logs().Follow = strings.Contains(value, "hook-succeeded")
		return nil
	}},
	{"helm.sh/resource-policy", func(s *subject, value, _ string) error {
		s.Rules.Retain = strings.EqualFold(strings.TrimSpace(value), "keep")
		if !s.Rules.Retain && value != "" {
			return notHonoured(`its only value is "keep"`)
		}
		return nil
	}},
	{key: "helm.sh/chart"},
}

// parseMoments reads a list such as "pre-install,post-upgrade". With main, an
// occasion alone stands for its main stage.
func parseMoments(value string, main bool) ([]resource.Moment, error) {
	known := map[string]resource.Moment{"test": {Occasion: resource.Test}, "test-success": {Occasion: resource.Test}}
	for _, occasion := range []resource.Occasion{resource.Install, resource.Upgrade, resource.Rollback, resource.Delete} {
		for _, stage := range []resource.Stage{resource.Pre, resource.Main, resource.Post} {
			m := resource.Moment{Stage: stage, Occasion: occasion}
			if main || stage != resource.Main {
				known[m.String()] = m
			}
		}
	}
	moments := []resource.Moment{}
	for _, word := range list(strings.ToLower(value)) {
		m, err := choose(word, known)
		if err != nil {
			return nil, err
		}
		moments = append(moments, m)
	}
	return moments, nil
}

// settle makes the object a hook or gives it a stage. It reports false for one
// that is not wanted on this occasion.
func (s *subject) settle(result *Result) (wanted bool) {
	if s.isHook || s.recreate || s.deleteOnSuccess || s.transient() {
		s.makeHook()
		return len(s.moments) > 0
	}
	if s.deleteOnFailure {
		result.Warnings.Addf(s.Pos, s.ID, "werf.io/delete-policy is not honoured: only a hook is deleted when it fails; add before-creation or succeeded to make it one")
	}
	if s.moments == nil {
		return true
	}
	occasion := s.options.Occasion(s.Rules.Source)
	for _, m := range s.moments {
		if m.Occasion == occasion {
			s.Rules.Stage = m.Stage
			return true
		}
	}
	return false
}

// transient reports whether the moments ask for what only a hook can do: to be
// made during a delete or a test, or twice on one occasion.
func (s *subject) transient() bool {
	return slices.ContainsFunc(s.moments, func(m resource.Moment) bool {
		twice := slices.ContainsFunc(s.moments, func(other resource.Moment) bool { return other.Occasion == m.Occasion && other != m })
		return twice || m.Occasion == resource.Delete || m.Occasion == resource.Test
	})
}

func (s *subject) makeHook() {
	if s.moments == nil {
		s.moments = onEverySync(resource.Main)
	}
	s.Rules.Adopt = s.Rules.Adopt || s.isHook && !s.owned
	if s.head.GroupKind() == manifest.CRD { // a hook is deleted before it runs again, and that would take its objects along
		s.Rules.Early = true
		s.Rules.Retain = true
		return
	}
	s.Rules.Hook = &resource.Hook{Moments: s.moments, DeleteOnSuccess: s.deleteOnSuccess, DeleteOnFailure: s.deleteOnFailure}
	kind := s.head.GroupKind()
	if s.isHook && kind != "Job.batch" && kind != "Pod" {
		s.Rules.NoWait = true // Helm waits for no other kind of hook
	}
	runsPods := s.head.GroupKind() == "Job.batch" || s.head.GroupKind() == "Pod"
	s.Rules.Hook.Passive = s.Rules.NoWait && !runsPods
}

// rankHooks renumbers the weights outside each source's main stage, so that hooks
// run one at a time in Helm's order: by weight, then name, then kind.
func rankHooks(subjects []*subject) {
	var staged []*subject
	for _, s := range subjects {
		amongOrdinary := s.moments == nil || slices.ContainsFunc(s.moments, func(m resource.Moment) bool {
			return m.Stage == resource.Main && m.Occasion != resource.Test
		})
		if !amongOrdinary {
			staged = append(staged, s)
		}
	}
	kindOrder := func(s *subject) int {
		i := slices.Index(releaseutil.InstallOrder, s.head.Kind)
		if i >= 0 {
			return i
		}
		return len(releaseutil.InstallOrder)
	}
	slices.SortStableFunc(staged, func(a, b *subject) int {
		return cmp.Or(cmp.Compare(a.Rules.Source, b.Rules.Source), cmp.Compare(a.Rules.Weight, b.Rules.Weight),
			cmp.Compare(a.hookName(), b.hookName()), cmp.Compare(kindOrder(a), kindOrder(b)), cmp.Compare(a.head.Kind, b.head.Kind))
	})
	rank := 0
	weight := 0
	for i, s := range staged {
		switch {
		case i == 0 || s.Rules.Source != staged[i-1].Rules.Source:
			rank = 1
		case s.hookName() != "" || s.Rules.Weight != weight:
			rank++
		}
		weight = s.Rules.Weight
		s.Rules.Weight = rank
	}
}

// hookName is empty for what may run beside the others of its weight.
func (s *subject) hookName() string {
	if !s.isHook || slices.ContainsFunc(s.dependencies, func(d dependency) bool { return !d.onDelete }) {
		return ""
	}
	return s.head.Name
}
