//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// pipelineCommand matches a call of reckon in a step of either pipeline.
var pipelineCommand = regexp.MustCompile(`(?m)(?:run:|-) ((?:exec )?reckon .*)$`)

func TestThePipelinesOfTheManualDeploy(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(repoRoot, "docs", "ci.md"))
	if err != nil {
		t.Fatal(err)
	}
	pipelines := savedBlock.FindAllStringSubmatch(string(page), -1)
	if len(pipelines) != 2 {
		t.Fatalf("the page has %d pipelines, want that of GitHub and that of GitLab", len(pipelines))
	}
	for _, pipeline := range pipelines {
		name, text := pipeline[1], pipeline[2]
		t.Run(name, func(t *testing.T) {
			u := newUser(t).withCluster()
			if name == "deploy.yaml" {
				u.tool("actionlint", u.write(name, text))
			}
			u.setenv("RECKON_STACK", "shop/prod")
			u.setenv("RECKON_STATE", "kube://"+u.namespace)
			u.setenv("GITHUB_STEP_SUMMARY", "summary.md")
			u.write("manifests/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
			for _, command := range pipelineCommand.FindAllStringSubmatch(text, -1) {
				u.setenv("HOME", t.TempDir()) // Each job has a new runner.
				u.launch(u.command("sh", "-c", command[1])).exits(0)
			}
			u.tool("kubectl", "get", "configmap", "settings")
		})
	}
}
