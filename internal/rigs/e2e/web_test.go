package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// markup would show as an image, and not as this text, if the page parsed it.
const markup = "<img src=x>"

const gatedSpec = `resources:
  - {id: "` + markup + `", type: Local, attributes: {kind: Value, value: {text: "` + markup + `", big: 9007199254740993, version: %d}}}
  - id: migrate
    type: Local
    dependsOn: ["` + markup + `"]
    attributes: {kind: Command, repeatable: true, run: [sh, -c, "until [ -e gate-%[1]d ]; do sleep 0.05; done"]}
`

// browser is a tab of headless Chromium on a user's web page.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func (u *user) browse(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WSURLReadTimeout(patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise
	}
	server := u.start("serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0")
	server.waitFor("http://")
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{t, ctx, regexp.MustCompile(`http://[\d.:]+`).FindString(server.sofar().stdout)}
	b.open("/")
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(path string) { b.do(chromedp.Navigate(b.base + path)) }

// sees waits until some element that matches selector has all of texts.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	const has = `(selector, texts) => [...document.querySelectorAll(selector)].some((node) => texts.every((text) => node.textContent.includes(text)))`
	if _, err := chromedp.Run(b.ctx, chromedp.PollFunction[bool](has, chromedp.WithPollingArgs(selector, texts), chromedp.WithPollingTimeout(patience))); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("no %s with %q: %v\n%s", selector, texts, err, page)
	}
}

// TestThePage shares one browser among its cases. Each has a window, a user and a server of its own.
func TestThePage(t *testing.T) {
	t.Parallel()
	first := newUser(t).browse(t)
	first.sees("main", "There are no stacks yet")
	for name, test := range map[string]func(*testing.T, *window){
		"follows a run through a crash":        followsARunThroughACrash,
		"says what needs attention":            saysWhatNeedsAttention,
		"keeps up with a long run":             keepsUpWithALongRun,
		"says what changed":                    saysWhatChanged,
		"leads from a time to its entry":       leadsFromATimeToItsEntry,
		"shows sources and charts":             showsSourcesAndCharts,
		"shows signers and agents":             showsSignersAndAgents,
		"shows what depends on what":           showsWhatDependsOnWhat,
		"shows waits and drift in a cluster":   showsWaitsAndDriftInACluster,
		"says when the server does not answer": saysWhenTheServerDoesNotAnswer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, first.newWindow(t))
		})
	}
}

func followsARunThroughACrash(_ *testing.T, b *window) {
	u := b.user
	apply := []string{"apply", "-s", "team/shop", "-f", "spec.yaml", "-y", "-m", markup}
	u.write("spec.yaml", fmt.Sprintf(gatedSpec, 1))
	u.write("gate-1", "")
	u.ok(apply...)
	b.open("/")
	b.sees("tr", "team/shop", "healthy", "2 ready")

	// By keyboard: past the skip link and the logo to the stack.
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 3) + kb.Enter))
	b.sees("tr", "run 1", "succeeded", markup)
	b.sees("#live", "Live")

	// With no reload, a run appears, dies and is finished by another.
	u.write("spec.yaml", fmt.Sprintf(gatedSpec, 2))
	doomed := u.start(apply...)
	b.sees("tr", "run 2", "running")
	b.open("/run?stack=team/shop&run=2")
	b.sees("li", "migrate", "running")
	doomed.kill()
	b.sees(".crashed li.critical", "migrate", "interrupted")
	u.write("gate-2", "")
	u.ok(apply...)
	b.sees(".facts", "Finished by", "run 3")
	b.sees("li", "migrate", "recovered")

	b.photograph("crash")

	b.open("/graph?stack=team/shop")
	b.sees("svg:has(path) a.good", markup, "ready")
	b.open("/diff?stack=team/shop&from=1&to=3")
	b.sees("section", "value.version", "12")
	b.open("/resources?stack=team/shop")
	b.sees("tr", "migrate")
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "img")) // chromedp types a key even if the page has taken it
	b.sees("tbody > tr:only-child", markup)
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 3) + kb.Enter))
	b.sees("h1", markup)
	b.sees("tr", "value.big", "9007199254740993", "run 1")
	b.sees("tr", "value.version", "run 2")
	b.sees("main:not(:has(img))", markup)
	b.open("/run?stack=team/shop&run=9")
	b.sees("[role=alert]", "ends with run 3")
}

func TestAPageBeyondLoopbackNeedsAToken(t *testing.T) {
	t.Parallel()
	r := newUser(t).exits(1, "serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--web-host", "reckon.example")
	if !strings.Contains(r.stderr, "needs a token") {
		t.Error(r)
	}
}
