package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/journal"
)

// ciSystem says where a CI system keeps the facts of a job. Each field but marker
// is a template over the environment.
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
	i := slices.IndexFunc(ciSystems, func(ci ciSystem) bool {
		on, err := strconv.ParseBool(getenv(ci.marker))
		return on || err != nil && getenv(ci.marker) != ""
	})
	if i < 0 {
		return journal.Actor{}, false
	}
	fill := func(template string) string {
		whole := true
		text := os.Expand(template, func(name string) string {
			whole = whole && getenv(name) != ""
			return getenv(name)
		})
		if !whole {
			return ""
		}
		return text
	}
	ci := ciSystems[i]
	return journal.Actor{Operator: fill(ci.operator), Revision: fill(ci.revision), JobURL: fill(ci.jobURL)}, true
}

// actor says who is running the command. inputs are the paths that it deploys, if
// any; the first one in a git checkout gives the revision.
func (a *app) actor(ctx context.Context, inputs ...string) journal.Actor {
	actor, _ := ciJob(os.Getenv)
	actor.Operator, actor.Message = cmp.Or(a.operator, actor.Operator, os.Getenv("USER")), a.message
	if u, err := user.Current(); err == nil {
		actor.Operator = cmp.Or(actor.Operator, u.Username)
	}
	actor.Host, _ = os.Hostname()
	for _, path := range inputs {
		if revision := gitRevision(ctx, path); revision != "" {
			actor.Revision = revision
			break
		}
	}
	return actor
}

// gitRevision returns the commit of the checkout that holds path, with "-dirty" if
// path differs from it, or "" if git cannot tell.
func gitRevision(ctx context.Context, path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	dir, name := path, "."
	if !info.IsDir() {
		dir, name = filepath.Dir(path), filepath.Base(path)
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
