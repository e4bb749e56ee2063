package helmrelease

import (
	"context"
	"io"

	"github.com/reckon/reckon/journal/resource"
)

// Keeper is a runtime whose target holds Helm's records. Each of its calls is safe to
// repeat, and finishes what an earlier one left half done.
type Keeper interface {
	io.Closer
	// HandBack makes Helm the owner of a release's objects, and then writes its record.
	// A dry run only finds out whether that would be refused.
	HandBack(ctx context.Context, release Release, dryRun bool) error
	// HelmRecords returns the releases in the given namespaces that list any of keys.
	HelmRecords(ctx context.Context, namespaces []string, keys []resource.Key) ([]Overlap, error)
	// RetireHelmRecord deletes every revision of a release's record, and none of its objects.
	RetireHelmRecord(ctx context.Context, name, namespace string) error
}

// Overlap is a release of Helm's that has objects in common with a stack.
type Overlap struct {
	Name, Namespace string
	// Others lists its objects that exist, and that the stack does not have.
	Others []resource.Key
}

// Release is what a stack knows of one chart.
type Release struct {
	Name, Namespace string
	Chart           resource.Chart
	Revision        int
	// Values are those that the chart was given, and Defaults its own.
	Values, Defaults resource.Body
	Objects          []Object
	// Hooks holds the manifests of its hooks.
	Hooks []resource.Body
	// Description is what "helm history" says of the revision. It is the same each time
	// that this revision is handed back, and for no other.
	Description string
}

// Object is an object that a chart's templates made.
type Object struct {
	resource.Object
	Manifest resource.Body
}
