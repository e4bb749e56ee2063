package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// serviceChart has a migration, a test, a delete hook, and a ConfigMap with its tag.
// Only the hook that has to be able to fail is a Job, since a Job takes a second.
var serviceChart = stateMap("{{ .Release.Name }}-migrate", "", "helm.sh/hook: 'pre-install,pre-upgrade,pre-rollback'") +
	hookJob("{{ .Release.Name }}-verify", "post-install,post-upgrade", "{{ .Values.verify | default 1 }}", "") +
	stateMap("{{ .Release.Name }}-test", "", "helm.sh/hook: test") +
	stateMap("{{ .Release.Name }}-drain", "", "helm.sh/hook: pre-delete") +
	stateMap("{{ .Release.Name }}", "{{ .Values.tag }} {{ .Release.Revision }} {{ .Release.IsInstall }}", "") + `---
{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Release.Name }}"}, stringData: {dsn: "{{ .Values.dsn }}"}}
`

const twoServices = `
project: shop
defaultStack: staging
config: {webTag: one, dbTag: one, verify: 1}
sources:
  - {name: db, path: service, values: {tag: "${reckon:config.dbTag}", dsn: hunter2, verify: "${reckon:config.verify}"}}
  - {name: web, path: service, values: {tag: "${reckon:config.webTag}", dsn: "${reckon:v1:ConfigMap:db.metadata.name}"}}
outputs: {web: "${reckon:v1:ConfigMap:web.data.state}"}
`

func withTwoServices(t *testing.T) *user {
	u := newUser(t).withCluster()
	u.writeChart("service", "1.0.0", serviceChart)
	u.write("service/templates/NOTES.txt", "Notes of {{ .Release.Name }}")
	u.write("reckon.yaml", twoServices)
	return u
}

// runs runs reckon, and checks which hooks it sends to the cluster.
func (u *user) runs(code int, command string, hooks ...string) result {
	u.t.Helper()
	u.proxy.Reset()
	r := u.exits(code, strings.Fields(command)...)
	var got []string
	for _, hook := range u.hooksSent() {
		_, name, _ := strings.Cut(hook, "/")
		got = append(got, name)
	}
	slices.Sort(got)
	if !slices.Equal(got, hooks) {
		u.t.Fatalf("the hooks were %v, want %v, in %s", got, hooks, r)
	}
	return r
}

// serves checks what a service's ConfigMap holds: its tag, its revision and IsInstall.
func (u *user) serves(service, want string) {
	u.t.Helper()
	if got := u.field("configmap/"+service, ".data.state"); got != want {
		u.t.Fatalf("%s holds %q, want %q", service, got, want)
	}
}

func (r result) says(t *testing.T, parts ...string) {
	t.Helper()
	squeezed := strings.Join(strings.Fields(r.output()), " ")
	for _, part := range parts {
		if !strings.Contains(squeezed, part) {
			t.Errorf("%q is missing from %s", part, r)
		}
	}
}

func TestEachSourceIsAReleaseOfItsOwn(t *testing.T) {
	t.Parallel()
	u := withTwoServices(t)
	u.runs(0, "apply -y", "db-migrate", "db-verify", "web-migrate", "web-verify")

	r := u.runs(0, "apply -y --config webTag=two", "web-migrate", "web-verify")
	if !strings.Contains(r.stdout, "Notes of web") || strings.Contains(r.stdout, "Notes of db") {
		t.Errorf("the wrong notes are in %s", r)
	}
	u.serves("web", "two 2 false")
	u.serves("db", "one 1 true")

	// A patch is a change only to the source that it reaches.
	u.write("patch.yaml", "{target: {kind: ConfigMap, name: db}, merge: {data: {more: text}}}")
	u.runs(0, "apply -y --config webTag=two --patch patch.yaml", "db-migrate", "db-verify")
	u.serves("db", "one 2 false")

	u.runs(0, "rollback -y --source web", "web-migrate")
	u.serves("web", "one 1 true")
	u.serves("db", "one 2 false")
	u.runs(0, "apply -y --patch patch.yaml --source db")
	u.runs(0, "rollback -y 1", "db-migrate")
	u.runs(0, "test --source db", "db-test")
	u.runs(0, "apply -y --run-hooks --source db", "db-migrate", "db-verify")

	u.exits(1, "destroy", "-y", "--source", "db").says(t, "strand")
	u.exits(1, "destroy", "-y", "--source", "wbe").says(t, `has no source "wbe"; choose from db, web`)
	u.runs(0, "destroy -y --source web", "web-drain")
	u.serves("web", "")
	u.runs(0, "destroy -y --source web")
	u.runs(0, "apply -y", "web-migrate", "web-verify")
	u.serves("web", "one 1 true")
}

func TestAChosenSourceLeavesTheOthersUnreadAndUnfinished(t *testing.T) {
	t.Parallel()
	u := withTwoServices(t)
	u.ok("apply", "-y")
	u.runs(1, "apply -y --config verify=fail", "db-migrate", "db-verify")

	u.write("reckon.yaml", strings.Replace(twoServices, "{name: db, path: service", "{name: db, path: missing", 1))
	u.exits(1, "apply", "-y", "--source", "").says(t, "--source is empty")
	if r := u.ok("render", "--source", "web"); strings.Contains(r.stdout, "db-migrate") || !strings.Contains(r.stdout, "web-migrate") {
		t.Errorf("the wrong sources are in %s", r)
	}
	u.ok("plan", "--source", "web", "--set", "tag=two", "--out", "web.plan")
	u.runs(0, "apply -y --plan web.plan", "web-migrate", "web-verify")
	u.ok("output", "web").says(t, "two 2 false")
	u.ok("show", "--values", "web").says(t, "tag: two")
	u.ok("status").says(t, "Health: failed")

	// db goes on where it stopped, and its migration does not run again.
	u.write("reckon.yaml", twoServices)
	u.runs(1, "apply -y --source db --config verify=fail", "db-verify")
	u.runs(0, "apply -y --source db", "db-migrate", "db-verify")
	u.ok("status").says(t, "Health: healthy")
}

func TestAFailedSourceIsRolledBackAlone(t *testing.T) {
	t.Parallel()
	u := withTwoServices(t)
	u.ok("apply", "-y")
	u.runs(1, "apply -y --rollback-on-failure --source web --set tag=two,verify=fail", "web-migrate", "web-migrate", "web-verify")
	u.serves("web", "one 1 true")
	u.ok("show", "--values", "web").says(t, "tag: one")
	u.runs(0, "apply -y")
}

func TestChartsAndTheirValuesCanBeReadAndCompared(t *testing.T) {
	t.Parallel()
	u := withTwoServices(t)
	u.ok("apply", "-y")
	production := newUser(t).withCluster().namespace
	u.writeChart("service", "1.5.0", serviceChart)
	u.ok("apply", "-y", "-s", "prod", "-n", production, "--config", "webTag=two")

	u.ok("plan").says(t, "web: chart service 1.0.0 → 1.5.0, app a1.0.0 → a1.5.0")
	u.ok("apply", "-y", "--source", "db")
	u.ok("status").says(t, "db service 1.5.0 a1.5.0 2", "web service 1.0.0 a1.0.0 1")
	u.ok("stacks").says(t, "db: service 1.5.0 (app a1.5.0), web: service 1.0.0 (app a1.0.0)")
	u.ok("history").says(t, "apply (db)", "db: service 1.5.0 (app a1.5.0)", "db: service 1.0.0 (app a1.0.0), web: service 1.0.0")
	u.ok("show", "--values", "-s", "prod").says(t, "# --config webTag=two", "tag: two")
	u.ok("show", "--values", "db", "--at", "1").says(t, "service 1.0.0", "dsn: (secret)", "tag: one")
	u.ok("show", "--values", "db", "--show-secrets").says(t, "dsn: hunter2")
	u.ok("diff", "1", "--source", "web", "--exit-code")
	u.exits(2, "diff", "1", "--source", "db", "--exit-code")

	r := u.exits(2, "diff", "--with", "prod", "--exit-code")
	r.says(t, "web: chart service 1.0.0 → 1.5.0", "values of web", `"two 1 true"`)
	for _, noise := range []string{"only in", "namespace", "values of db", "secret/", "hunter2"} {
		if strings.Contains(r.stdout, noise) {
			t.Errorf("%q is in %s", noise, r)
		}
	}
}

func TestArgoCDsHooksWavesAndOptionsAreHonoured(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	const argo = "argocd.argoproj.io/"
	rest := stateMap("after", "post", argo+"hook: PostSync, "+argo+"hook-delete-policy: HookSucceeded") +
		stateMap("a", "wave 1", argo+"sync-wave: '1'") + stateMap("b", "wave -1", argo+"sync-wave: '-1'") +
		stateMap("before", "pre", argo+"hook: PreSync") + stateMap("skipped", "never", argo+"hook: Skip")
	u.write("app.yaml", rest+stateMap("kept", "wave 0", argo+"sync-options: 'Prune=false,Delete=false'"))
	u.ok("apply", "-s", "app", "-f", "app.yaml", "-y")
	if got := u.statesSent(); !slices.Equal(got, []string{"pre", "wave -1", "wave 0", "wave 1", "post"}) {
		t.Errorf("the cluster was sent %v", got)
	}
	u.serves("after", "")

	u.write("app.yaml", rest)
	u.ok("apply", "-s", "app", "-f", "app.yaml", "-y")
	u.serves("kept", "wave 0")
}

func TestAValueThatSOPSEncryptedReachesTheClusterAndNothingElse(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	const password = "correct-horse-battery"
	u.writeChart("app", "1.0.0", stateMap("app", "{{ .Values.word }}", ""))
	u.write("secrets.enc.yaml", "word: "+password)
	u.setenv("PATH", filepath.Dir(testenv.Program(t, "sops")))
	u.setenv("SOPS_DISABLE_VERSION_CHECK", "1")
	u.tool("sops", "--encrypt", "--in-place", "--age", key.Recipient().String(), "secrets.enc.yaml")

	input := []string{"-s", "app", "-f", "app", "--values", "secrets.enc.yaml"}
	u.exits(1, append([]string{"apply", "-y"}, input...)...).says(t, "sops could not decrypt it")
	u.serves("app", "")

	u.setenv("SOPS_AGE_KEY", key.String())
	printed := u.ok(append([]string{"plan", "--details", "--out", "app.plan"}, input...)...).output()
	printed += u.ok("apply", "-s", "app", "-y", "--plan", "app.plan").output()
	u.serves("app", password)
	printed += u.ok(append([]string{"plan", "--exit-code"}, input...)...).output()
	printed += u.ok("show", "-s", "app", "--values").output()
	printed += u.ok("show", "-s", "app", "-o", "json").output()
	printed += u.ok("log", "-s", "app", "-o", "json").output()
	if mentions(printed, password) {
		t.Errorf("the password is in:\n%s", printed)
	}
	saved, err := os.ReadFile(filepath.Join(u.dir, "app.plan"))
	if err != nil || mentions(string(saved), password) {
		t.Errorf("the saved plan holds the password, or cannot be read: %v", err)
	}
}
