package journal

import "github.com/reckon/reckon/journal/resource"

// Each entry is written in the oldest format that can say what it has to. So an older
// build goes on reading a stack until that uses something which the build would
// misunderstand, and then refuses it by name.
const (
	// Format is the first format, in which most entries are written.
	Format = 1
	// NewestFormat is the newest format that this build reads and writes.
	NewestFormat = 3
)

// FormatOf returns the format that an entry with this payload is written in.
func FormatOf(p Payload) int {
	format := Format
	switch p := p.(type) {
	case RunStarted:
		if p.Input != nil {
			format = p.Input.format()
		}
		// An older build would take a detached run for a crash, and lose the link of a resume.
		if p.IsDetached() || p.Resumes != 0 || p.Actor.Agent {
			format = 3
		}
	case Begin:
		format = formatOfRules(p.Object.Rules)
		// An older build would not follow the trail, and would remove the tag that it led to.
		if p.Step.Verb == Create && !p.Object.Private.IsZero() {
			format = 3
		}
	}
	for _, effect := range Effects(p) {
		if effect.Object != nil {
			format = max(format, formatOfRules(effect.Object.Rules))
		}
	}
	return format
}

func (in *Input) format() int {
	format := in.Rollout.format()
	for i := range in.Set {
		format = max(format, formatOfRules(in.Set[i].Rules))
	}
	return format
}

// format is 2 for a rollout that leaves a source at an earlier revision. A build of
// format 1 that went on with it would run that source's hooks again.
func (r Rollout) format() int {
	if len(r.Only) > 0 {
		return 2
	}
	for _, source := range r.Sources {
		if source.Since != r.Number {
			return 2
		}
	}
	return Format
}

func formatOfRules(rules resource.Rules) int {
	if len(rules.ReplaceWith) > 0 {
		return 3
	}
	sharesItsObject := rules.Hook != nil && rules.Hook.Variant != 0
	if rules.HoldsData != nil || sharesItsObject {
		return 2
	}
	return Format
}
