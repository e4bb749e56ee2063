package sim

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// Scenario is a story of one or two stacks. After its last step each stack is
// applied once more and destroyed, without faults.
type Scenario struct {
	// Vault has the servers' password looked up by reference. Without it, each
	// input holds the password of its day.
	Vault bool `yaml:"vault,omitempty"`
	// Signed has every run signed, and agents check that.
	Signed bool   `yaml:"signed,omitempty"`
	Steps  []Step `yaml:"steps"`
}

// Step is a command that someone types, or something done behind reckon's back.
type Step struct {
	// Exactly one of Run and Someone is set.
	Run     Verb `yaml:"run,omitempty"`
	Someone Act  `yaml:"someone,omitempty"`
	// Stack is empty for the first stack.
	Stack string `yaml:"stack,omitempty"`
	Flags `yaml:",inline"`
	// Back says how many whole applies before the latest a rollback or a compaction goes.
	Back int `yaml:"back,omitempty"`
	// Input is what is applied. For an import or an act, it describes one thing.
	Input Input `yaml:"input,omitempty"`
	// Weighted orders the input by weights too.
	Weighted bool `yaml:"weighted,omitempty"`

	// Tries are the attempts that are cut short. A calm one follows, unless the
	// person gives up.
	Tries  []Try `yaml:"tries,omitempty,flow"`
	GiveUp bool  `yaml:"giveUp,omitempty"`
	// Finisher takes the place of the person once the run is journaled. With Detach,
	// that is before its first call.
	Finisher Finisher `yaml:"finisher,omitempty"`
	Detach   bool     `yaml:"detach,omitempty"`
	// Faults is the percentage of calls that go wrong in those attempts.
	Faults int `yaml:"faults,omitempty"`
	// Dice decides which calls those are, and how long each takes.
	Dice uint64 `yaml:"dice,omitempty"`
	// Answers says how steps in doubt are answered. By default it is truthfully.
	Answers Honesty `yaml:"answers,omitempty"`
}

// Verb is a command of reckon.
type Verb string

// The commands.
const (
	Apply      Verb = "apply"
	Destroy    Verb = "destroy"
	Rollback   Verb = "rollback"
	Refresh    Verb = "refresh"
	Test       Verb = "test"
	Import     Verb = "import"
	Forget     Verb = "forget"
	RotateKeys Verb = "rotate-keys"
	Compact    Verb = "compact"
	// These two are typed by the player, and are not steps.
	resolve Verb = "resolve"
	preview Verb = "plan"
)

// Finisher is who goes on with a run from its journal alone.
type Finisher string

// The finishers. An agent that stalls has its work taken over by a second one.
const (
	ByResume Finisher = "resume"
	ByAgents Finisher = "agents"
)

// Act is what someone does behind reckon's back.
type Act string

// The acts.
const (
	Makes           Act = "makes"
	Deletes         Act = "deletes"
	Edits           Act = "edits"
	Breaks          Act = "breaks"
	ChangesReading  Act = "changes-reading"
	RotatesPassword Act = "rotates-password"
)

// Flags are a command's options.
type Flags struct {
	Source            string `yaml:"source,omitempty"`
	Target            string `yaml:"target,omitempty"`
	Exclude           string `yaml:"exclude,omitempty"`
	Dependents        bool   `yaml:"dependents,omitempty"`
	Replace           string `yaml:"replace,omitempty"`
	Adopt             bool   `yaml:"adopt,omitempty"`
	Move              bool   `yaml:"move,omitempty"`
	ContinueOnError   bool   `yaml:"continueOnError,omitempty"`
	RollbackOnFailure bool   `yaml:"rollbackOnFailure,omitempty"`
	AllowDelete       bool   `yaml:"allowDelete,omitempty"`
	Strict            bool   `yaml:"strict,omitempty"`
	NoWait            bool   `yaml:"noWait,omitempty"`
	NoRefresh         bool   `yaml:"noRefresh,omitempty"`
	RunHooks          bool   `yaml:"runHooks,omitempty"`
	ApplyUnchanged    bool   `yaml:"applyUnchanged,omitempty"`
	WaitUnchanged     bool   `yaml:"waitUnchanged,omitempty"`
	Parallel          int    `yaml:"parallel,omitempty"`
	// Saved applies the plan by way of its file.
	Saved bool `yaml:"saved,omitempty"`
	// Forbid is an action that a policy forbids.
	Forbid string `yaml:"forbid,omitempty"`
}

// Try is one attempt at a command. Its numbers count the points at which a process
// can die: before and after each call and each journal write. Zero means never.
type Try struct {
	Crash     int `yaml:"crash,omitempty"`
	Interrupt int `yaml:"interrupt,omitempty"`
	// Stall freezes the process until the next one has taken over the journal.
	Stall int `yaml:"stall,omitempty"`
	// Answer has the steps in doubt answered afterwards.
	Answer bool `yaml:"answer,omitempty"`
}

// Honesty is a way of answering for a create in doubt.
type Honesty string

// The wrong answers.
const (
	// WrongID names an unrelated thing, and tells the truth once that is refused.
	WrongID Honesty = "wrong-id"
	// ForcedID names an unrelated thing, and insists on it.
	ForcedID Honesty = "forced-id"
	// Denial says that nothing was made, whatever was.
	Denial Honesty = "denial"
)

// Parse reads what [Scenario.String] writes.
func Parse(text []byte) (Scenario, error) {
	var s Scenario
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&s)
	return s, err
}

// String returns the scenario as YAML.
func (s Scenario) String() string { return asYAML(s) }

func asYAML(value any) string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		panic(err) // The types of a scenario can all be encoded.
	}
	return text.String()
}
