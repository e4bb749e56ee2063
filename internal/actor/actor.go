// Package actor finds out who is making a run, and from which revision. It reads
// the environment and asks git, and leaves empty whatever they cannot tell.
package actor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/journal"
)

// Complete fills in the fields of given that are empty.
func Complete(given journal.Actor) journal.Actor {
	job, _ := ciJob(os.Getenv)
	given.Operator = cmp.Or(given.Operator, job.Operator, userName())
	given.Revision = cmp.Or(given.Revision, job.Revision)
	given.JobURL = cmp.Or(given.JobURL, job.JobURL)
	if given.Host == "" {
		given.Host, _ = os.Hostname()
	}
	return given
}

func userName() string {
	name := os.Getenv("USER")
	if name != "" {
		return name
	}
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}

// InCI reports whether this process is part of a CI job.
func InCI() bool {
	_, inCI := ciJob(os.Getenv)
	return inCI
}

// ciSystem says where a CI system keeps the facts of a job. The marker is a
// variable that the system sets. Each other field is a template over the environment.
type ciSystem struct{ marker, operator, revision, jobURL string }

var ciSystems = []ciSystem{
	{"GITHUB_ACTIONS", "$GITHUB_ACTOR", "$GITHUB_SHA", "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"},
	{"GITLAB_CI", "$GITLAB_USER_LOGIN", "$CI_COMMIT_SHA", "$CI_JOB_URL"},
	{"BUILDKITE", "$BUILDKITE_BUILD_CREATOR", "$BUILDKITE_COMMIT", "$BUILDKITE_BUILD_URL"},
	{"CIRCLECI", "$CIRCLE_USERNAME", "$CIRCLE_SHA1", "$CIRCLE_BUILD_URL"},
	{"JENKINS_URL", "$BUILD_USER_ID", "$GIT_COMMIT", "$BUILD_URL"},
	{"TF_BUILD", "$BUILD_REQUESTEDFOR", "$BUILD_SOURCEVERSION", "$SYSTEM_COLLECTIONURI$SYSTEM_TEAMPROJECTID/_build/results?buildId=$BUILD_BUILDID"},
	{marker: "CI"},
}

// ciJob returns what the environment says of a CI job, and whether this is one.
func ciJob(getenv func(string) string) (journal.Actor, bool) {
	for _, system := range ciSystems {
		if isSwitchedOn(getenv(system.marker)) {
			return journal.Actor{
				Operator: expand(system.operator, getenv),
				Revision: expand(system.revision, getenv),
				JobURL:   expand(system.jobURL, getenv),
			}, true
		}
	}
	return journal.Actor{}, false
}

// isSwitchedOn takes any text for true, unless it is empty or spells false.
func isSwitchedOn(value string) bool {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return value != ""
	}
	return on
}

// expand fills in a template, or returns "" if one of its variables is not set.
func expand(template string, getenv func(string) string) string {
	complete := true
	text := os.Expand(template, func(name string) string {
		if getenv(name) == "" {
			complete = false
		}
		return getenv(name)
	})
	if !complete {
		return ""
	}
	return text
}

// Revision returns the commit of the first path that is in a git checkout, with
// "-dirty" if the path differs from that commit. It returns "" if git cannot tell.
func Revision(ctx context.Context, paths ...string) string {
	for _, path := range paths {
		revision := gitRevision(ctx, path)
		if revision != "" {
			return revision
		}
	}
	return ""
}

func gitRevision(ctx context.Context, path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	dir := path
	name := "."
	if !info.IsDir() {
		dir = filepath.Dir(path)
		name = filepath.Base(path)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "git", "-C", dir, "--no-optional-locks", "--literal-pathspecs",
		"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", name).Output()
	if err != nil {
		return ""
	}
	var commit, dirty string
	for line := range strings.Lines(string(out)) {
		if id, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			commit = strings.TrimSpace(id)
		} else if !strings.HasPrefix(line, "#") {
			dirty = "-dirty"
		}
	}
	if commit == "" || commit == "(initial)" {
		return ""
	}
	return commit + dirty
}
