package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// traceback fails as a script in Python does, with the cause in its last line.
const traceback = `printf 'Traceback (most recent call last):\n  File "migrate.py", line 7\nKeyError: %s\n' "$1" >&2; exit 1`

func saysWhatNeedsAttention(t *testing.T, w *window) {
	u := w.user
	const longName = "a-team-with-a-long-name/payments-reconciliation-preview-environment-1234"
	u.write("fail.sh", traceback)
	u.write("fine.yaml", localSpec(`id: settings, attributes: {kind: Value, value: 1}`))
	u.write("failing.yaml", localSpec(numbered(12, `id: job-%[1]d, attributes: {kind: Command, run: [sh, fail.sh, column-%[1]d.]}`)...))
	u.write("fatal.yaml", localSpec(`id: "migrate db", attributes: {kind: Command, run: [sh, -c, "kill -9 $PPID"]}`))
	for _, stack := range []string{longName, "billing", "retired"} {
		u.ok("apply", "-s", stack, "-f", "fine.yaml", "-y")
	}
	u.ok("destroy", "-s", "retired", "-y")
	u.exits(1, "apply", "-s", "billing", "-f", "failing.yaml", "-y", "--continue-on-error")
	u.ok("refresh", "-s", "billing", "-y")
	fatal := []string{"apply", "-s", "warehouse", "-f", "fatal.yaml", "-y"}
	u.exits(-1, fatal...)
	u.exits(3, fatal...)
	printed := regexp.MustCompile(`reckon resolve .*`).FindAllString(u.exits(3, fatal...).stdout, -1)
	if len(printed) != 2 {
		t.Fatalf("the terminal offered %q", printed)
	}

	// Trouble comes first, with its cause and what to type.
	w.open("/")
	w.sees("h1", "4 stacks, 2 need attention")
	w.sees("tbody tr:nth-child(1)", "warehouse", "in-doubt", printed[0], printed[1])
	w.sees("tbody tr:nth-child(2)", "billing", "run 2 failed", "KeyError", "reckon apply -s billing", "reckon rollback -s billing 1")
	w.sees("tbody tr:nth-child(4)", "retired", "destroyed")
	w.photograph("stacks")
	w.fill("filter", "keyerror")
	w.sees("tbody tr:only-child", "billing")

	// Every failure is shown whole, and can be found by its error.
	w.click("a", "see run 2")
	w.sees("#failures h2", "12 steps")
	w.sees(".failure", "job-11", "Traceback", `File "migrate.py", line 7`, "KeyError: column-11.")
	w.holds(`/failed[\d.]+ m?s/.test(` + element("li", "job-3") + `.querySelector(".end").textContent)`)
	w.photograph("failures")
	w.fill("filter", "column-7.")
	w.sees(".timeline li:nth-child(2):last-child", "job-7")
	w.sees(".failure:only-child", "job-7")

	// A run that made no call says why, and the command that it offers works.
	w.open("/run?stack=warehouse&run=3")
	w.sees(".failure", "in-doubt", "migrate db", "its end was not seen")
	w.photograph("doubt")
	w.click("#condition .copy", "Copy")
	u.launch(u.command("sh", "-c", w.value("getSelection()"))).exits(0)
	w.sees("#condition", "interrupted", "reckon resume -s warehouse", "reckon apply -s warehouse")

	w.open("/runs?stack=" + longName)
	w.sees("#condition", "healthy", "--dry-run")
	w.fitsAPhone()
	w.open("/runs?stack=biling")
	w.sees("[role=alert]", "There is no stack named biling")
	w.lacks("#live", "Not connected")
	w.photograph("unknown")
}

func keepsUpWithALongRun(t *testing.T, w *window) {
	u := w.user
	const worker = "service-worker-for-the-queue-of-region-"
	gated := func(id, needs string) string {
		return fmt.Sprintf(`id: %[1]s, dependsOn: [%s], attributes: {kind: Command, repeatable: true, run: [sh, -c, "until [ -e %[1]s ]; do sleep 0.1; done"]}`, id, needs)
	}
	u.write("fail.sh", traceback)
	u.write("spec.yaml", localSpec(append(numbered(260, `id: `+worker+`%d, attributes: {kind: Value, value: 1}`),
		`id: z-broken, dependsOn: [`+worker+`99], attributes: {kind: Command, run: [sh, -c, "test -e mended || sh fail.sh region"]}`,
		gated("z-first", worker+"99"), gated("z-second", worker+"99"), gated("z-slow", worker+"99"), gated("z-last", "z-first, z-second"))...))
	apply := []string{"apply", "-s", "fleet", "-f", "spec.yaml", "-y", "--continue-on-error"}
	doomed := u.start(apply...)

	// The browser's clock is three hours ahead. The last steps to begin are on the first page.
	tell(w, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `{
		const ahead = () => performance.timeOrigin + performance.now() + 3 * 3600e3;
		Date = class extends Date { constructor(...args) { super(...(args.length ? args : [ahead()])); } static now = ahead; };
	}`})
	w.open("/run?stack=fleet&run=1")
	w.sees(".timeline h2", "260 done", "1 failed", "3 running")
	w.sees(".timeline li:nth-child(2)", "z-broken", "failed")
	w.holds(`/^running\d[\d.]* (ms|s|min)/.test(` + element("li", "z-slow") + `.querySelector(".end").textContent)`)
	w.sees(".facts", "so far")
	w.lacks(".facts", " h ")
	w.holds(`[...document.querySelectorAll("a, input, button")].findIndex((node) => node.closest(".pager")) < 25`)
	w.photograph("live")

	// An update keeps selected text, and a click that it falls into.
	w.value(`getSelection().selectAllChildren(document.querySelector(".failure pre"))`)
	u.write("z-first", "")
	w.sees(".timeline h2", "261 done")
	w.holds(`String(getSelection()).includes("KeyError: region")`)
	release := w.press("li a", "z-slow")
	answers := `performance.getEntriesByType("resource").filter((entry) => entry.name.includes("/api/v1/run?")).length`
	w.value("performance.clearResourceTimings()")
	u.write("z-second", "")
	w.holds(answers + " >= 2")
	release()
	w.sees("h1", "z-slow")

	// It also keeps what is typed into a form, and how far a drawing is scrolled.
	w.open("/graph?stack=fleet&around=z-last")
	w.resize(phoneWidth)
	w.fill("at", "half typ")
	w.value(`document.querySelector(".scroll").scrollLeft = 100`)
	w.sees(".graph a", "z-last", "pending")
	u.write("z-last", "")
	w.sees(".graph a", "z-last", "ready")
	w.holds(`document.querySelector(".scroll").scrollLeft === 100 && document.activeElement.value === "half typ"`)
	w.resize(desktopWidth)

	// The run that finishes the work names the crash, though a refresh came between, and its own steps come first.
	doomed.kill()
	w.open("/run?stack=fleet&run=1")
	w.sees(".facts div", "Took", "unknown")
	u.write("z-slow", "")
	u.write("mended", "")
	u.ok("refresh", "-s", "fleet", "-y")
	u.ok(apply...)
	w.open("/run?stack=fleet&run=3")
	w.sees(".facts div", "Follows the crash of", "run 1")
	w.sees(".timeline:not(.crashed):has(+ .crashed)", "z-slow")

	// The slowest step is named, can be sorted to the top, and is shown with the critical path.
	w.open("/run?stack=fleet&run=1")
	w.sees(".facts div", "Slowest step", "z-")
	slowest := w.value(element(".facts a", "z-") + ".textContent")
	w.click("a", "Slowest first")
	w.sees(".crashed li:nth-child(2)", slowest)
	w.click("a", "Critical path")
	w.sees(".crashed:not(:has(.pager)) li:not(.critical)", "z-first")

	// Going back and reloading keep the place.
	w.open("/resources?stack=fleet")
	w.click("a", worker+"200")
	w.sees("h1", worker+"200")
	w.value("history.back()")
	w.holds(element("h1", "Resources") + " && scrollY > 1000")
	place := w.value("scrollY")
	w.do(chromedp.Reload())
	w.holds("scrollY === " + place)
	w.open("/graph?stack=fleet")
	w.sees("main:has(.squares)", "Too many to draw")
	w.photograph("squares")
}

const workloads = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: live}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:%s", envFrom: [{configMapRef: {name: settings}}]}]
`

func showsWaitsAndDriftInACluster(_ *testing.T, w *window) {
	u := w.user.withCluster()
	apply := []string{"apply", "-s", "shop", "-f", "app.yaml", "-y"}
	settings := "configmap/" + u.namespace + "/settings"

	// A workload that never becomes ready: accepted without a wait, and then waited for.
	u.write("app.yaml", fmt.Sprintf(workloads, "unready"))
	u.ok(append(apply, "--wait=false")...)
	w.open("/runs?stack=shop")
	w.sees("#condition", "unready", "/web is not ready", "reckon refresh -s shop")
	w.open("/run?stack=shop&run=1")
	w.sees("li", "/web", "unready")
	w.click("a", "Runs")
	w.sees("h1", "Runs")
	u.write("app.yaml", strings.Replace(fmt.Sprintf(workloads, "unready"), "spec:\n", "spec:\n  replicas: 2\n", 1))
	waiting := u.start(apply...)
	w.click("td a", "run 2")
	w.sees("li:has(.wait)", "/web", "running")
	replicas := 2
	u.until("the page says what is waited for", func() bool {
		if w.value(element("li:has(.wait)", "waiting until it is ready")) == "undefined" {
			return true
		}
		// A reason is sent only when it changes, and the page may have missed the first.
		replicas = 5 - replicas
		u.tool("kubectl", "scale", "deployment/web", "--replicas", strconv.Itoa(replicas))
		return false
	})
	w.sees("li:has(.wait)", "/web", "running", "replicas to be")
	w.photograph("wait")
	waiting.kill()
	w.sees("li", "/web", "cut off while waiting")
	u.write("app.yaml", fmt.Sprintf(workloads, "ready"))
	u.ok(apply...)

	// Drift is put down to its field's manager, and not to whoever found it.
	u.tool("kubectl", "patch", "configmap", "settings", "--field-manager", "kubectl-edit", "-p", `{"data":{"mode":"debug"}}`)
	u.ok("refresh", "-s", "shop", "-y", "--operator", "nightly")
	w.open("/run?stack=shop&run=4")
	w.sees("#condition", "drifted", settings, "reckon apply -s shop --force-conflicts")
	w.click("a", "What changed")
	w.sees("main:has(#from) .drift", settings, "data.mode", `"debug"`, "set by kubectl-edit")
	w.lacks("main", "No differences")
	w.photograph("drift")
	w.click("#tabs a", "Resources")
	w.sees("tbody tr:first-child", settings, "drifted")
	w.photograph("resources")
	w.click("td a", settings)
	w.sees("h1", settings, "drifted")
	w.sees("#blame tr", "data.mode", `"live"`, `now "debug", set by kubectl-edit`)
	w.sees("#history td[data-label=By]", "kubectl-edit", "seen by nightly")
	w.photograph("resource")
	u.ok(append(apply, "--force-conflicts")...)
	w.sees("main:not(:has(#condition, .drift)) h1", "ready")
}

func showsSignersAndAgents(_ *testing.T, w *window) {
	u := w.user
	keys := newKeyring(u)
	u.write("spec.yaml", localSpec(`id: settings, attributes: {kind: Value, value: 1}`))
	u.ok("apply", "-s", "shop", "-f", "spec.yaml", "-y", "--detach", "--sign-key", keys.runner, "--operator", "pipeline")
	signer := regexp.MustCompile(`SHA256:[\w+/]+`).FindString(u.ok("status", "-s", "shop").stdout)
	w.open("/")
	w.sees("h1", "1 needs attention")
	w.sees("tr", "shop", "detached", "waits for an agent", "reckon resume -s shop")
	w.open("/run?stack=shop&run=1")
	w.sees(".facts div", "Operator, as claimed", "pipeline")
	w.sees(".facts div", "Signed with the key", signer)
	w.sees("#detached", "No agent has finished it yet")
	w.photograph("detached")

	u.start("agent", "--stacks", "shop", "--signers", keys.signers, "--sign-key", keys.agent, "--operator", "night-shift")
	w.click("#detached a", "run 2")
	w.sees(".facts div", "Operator, as claimed", "night-shift", "agent")
	w.sees(".facts div", "Resumes", "run 1")
	w.lacks(".facts", "crash")
	w.photograph("resumed")
	w.click("#tabs a", "Runs")
	w.sees("tr", "resumes run 1", "night-shift", "agent", "signed with SHA256:")
	w.sees("tr", "detached", "finished by run 2")
	w.photograph("signed")
	w.fill("filter", signer)
	w.sees("tbody tr:only-child", "pipeline")
}

func saysWhenTheServerDoesNotAnswer(_ *testing.T, w *window) {
	u := w.user
	signal := func(name string) {
		u.launch(u.command("sh", "-c", "kill -"+name+" "+strconv.Itoa(w.server.cmd.Process.Pid))).exits(0)
	}
	u.write("spec.yaml", localSpec(`id: settings, attributes: {kind: Value, value: 1}`))
	u.ok("apply", "-s", "shop", "-f", "spec.yaml", "-y")
	w.open("/runs?stack=shop")
	w.sees("#live", "Live")
	signal("STOP")
	w.sees("#live", "Not connected")
	w.sees("#contact", "has not answered since")
	signal("CONT")
	w.sees("body:has(#contact:empty) #live", "Live")

	w.click("a", "reckon")
	w.sees("tr", "shop", "healthy")
	w.server.kill()
	w.sees("#live", "Not connected")
	w.sees("tr", "shop", "healthy")
	w.photograph("stopped")
}
