//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	savedBlock    = regexp.MustCompile("(?ms)^```yaml (\\S+)\n(.*?)^```")
	consoleBlock  = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	readmeCommand = regexp.MustCompile(`(?m)^(?:go run ./cmd/)?reckon ([a-z]+ -s .*)$`)
)

func TestTheTutorialPrintsWhatItSays(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(repoRoot, "docs", "getting-started.md"))
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	for _, block := range savedBlock.FindAllStringSubmatch(string(page), -1) {
		u.write(block[1], block[2])
	}
	ran := 0
	for _, block := range consoleBlock.FindAllStringSubmatch(string(page), -1) {
		for _, exchange := range regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			if setting, ok := strings.CutPrefix(command, "export "); ok {
				u.env = append(u.env, setting)
				continue
			}
			got := u.launch(u.command("sh", "-c", "exec 2>&1; "+command)).wait().stdout
			pattern := strings.NewReplacer("\n\\.\\.\\.\n", "\n(.*\n)?", `\.\.\.`, ".*").Replace(regexp.QuoteMeta("\n" + want))
			if !regexp.MustCompile(`(?s)\A` + pattern + `\z`).MatchString("\n" + got) {
				t.Fatalf("$ %s\n%s\nThe page says:\n%s", command, got, want)
			}
			ran++
		}
	}
	if ran == 0 {
		t.Error("no command was found on the page")
	}
}

// TestTheCommandsOfTheReadmeWork runs all but "make test", of which it is a part.
func TestTheCommandsOfTheReadmeWork(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	page, errPage := os.ReadFile(filepath.Join(repoRoot, "README.md"))
	example, errExample := os.ReadFile(filepath.Join(repoRoot, "examples", "hello", "hello.yaml"))
	if errPage != nil || errExample != nil {
		t.Fatal(errPage, errExample)
	}
	u.write("examples/hello/hello.yaml", string(example))
	commands := readmeCommand.FindAllStringSubmatch(string(page), -1)
	if len(commands) != 2 {
		t.Fatalf("want two commands, and found %q", commands)
	}
	u.write("manifests/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
	u.ok(strings.Fields(commands[0][1])...)
	u.tool("kubectl", "get", "configmap", "settings")

	u.ok(strings.Fields(commands[1][1])...)
	if greeting := u.readOrEmpty("examples/hello/out/hello.txt"); !strings.Contains(greeting, "This machine has go version go1.") {
		t.Errorf("the greeting is %q", greeting)
	}
	u.ok("plan", "-s", "hello", "-f", "examples/hello", "--exit-code")
}
