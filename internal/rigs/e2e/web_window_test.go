package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshots = flag.String("screenshots", "", "an existing `folder` for pictures of the web page: light and dark, wide and narrow")

// The sizes of a window, in pixels.
const (
	desktopWidth = 1360
	phoneWidth   = 390
	windowHeight = 850
)

// window is a window of a browser, on the page of a user's own server.
type window struct {
	*browser
	user   *user
	server *process
}

func (b *browser) newWindow(t *testing.T) *window {
	u := newUser(t)
	server := u.start("serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0")
	server.waitFor("showing")
	ctx, closeWindow := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	t.Cleanup(closeWindow)
	base := regexp.MustCompile(`http://[\d.:]+`).FindString(server.sofar().stdout)
	w := &window{&browser{t, ctx, base}, u, server}
	w.resize(desktopWidth)
	return w
}

func (w *window) resize(width int64) { w.do(chromedp.EmulateViewport(width, windowHeight)) }

// tell sends the browser a command of its own protocol.
func tell[P, R any](w *window, command cdp.Command[P, R], params P) {
	w.t.Helper()
	if _, err := chromedp.Call(w.ctx, command, params); err != nil {
		w.t.Fatal(err)
	}
}

// value returns what a JavaScript expression gives, as text.
func (w *window) value(expression string) string {
	w.t.Helper()
	text, err := chromedp.Run(w.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		w.t.Fatalf("%s: %v", expression, err)
	}
	return text
}

// holds waits until a JavaScript expression is true.
func (w *window) holds(expression string) {
	w.t.Helper()
	if _, err := chromedp.Run(w.ctx, chromedp.Poll[bool]("Boolean("+expression+")", chromedp.WithPollingTimeout(patience))); err != nil {
		w.t.Fatalf("%s never held at %s: %v\n%s", expression, w.value("location.href"), err, w.value("document.body.innerText"))
	}
}

// lacks checks that no element that matches selector has the text, as the page is now.
func (w *window) lacks(selector, text string) {
	w.t.Helper()
	if w.value(element(selector, text)) != "undefined" {
		w.t.Errorf("there is a %s with %q:\n%s", selector, text, w.value("document.body.innerText"))
	}
}

// element is an expression for the first element that matches selector and has the text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((node) => node.textContent.includes(%q))", selector, text)
}

// press holds the mouse button down on an element, and returns a function that lets it go.
func (w *window) press(selector, text string) (release func()) {
	w.t.Helper()
	w.holds(element("main:not([aria-busy])", "") + " && " + element(selector, text))
	node := element(selector, text)
	w.value(node + `.scrollIntoView({block: "nearest"})`)
	var x, y float64
	middle := w.value(fmt.Sprintf("((box) => `${box.x + box.width / 2} ${box.y + box.height / 2}`)(%s.getClientRects()[0])", node))
	if _, err := fmt.Sscan(middle, &x, &y); err != nil {
		w.t.Fatal(err)
	}
	mouse := func(event input.DispatchMouseEventType) {
		w.do(chromedp.MouseEvent(event, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	}
	mouse("mousePressed")
	return func() { mouse("mouseReleased") }
}

func (w *window) click(selector, text string) {
	w.t.Helper()
	w.press(selector, text)()
}

// fill types text over what is in the field with the given id.
func (w *window) fill(id, text string) {
	w.t.Helper()
	field := fmt.Sprintf("document.getElementById(%q)", id)
	w.holds(element("main:not([aria-busy])", "") + " && " + field)
	w.value(fmt.Sprintf("(%[1]s.focus(), %[1]s.select())", field))
	w.do(chromedp.KeyEvent(kb.Backspace + text))
}

// paste puts text into the field with the given id, all at once, and submits its form.
func (w *window) paste(id, text string) {
	w.t.Helper()
	w.fill(id, "")
	tell(w, input.InsertText, input.InsertTextParams{Text: text})
	w.do(chromedp.KeyEvent(kb.Enter))
}

// fitsAPhone checks that at a phone's width nothing of the page is off the screen or cut short.
func (w *window) fitsAPhone() {
	w.t.Helper()
	w.resize(phoneWidth)
	defer w.resize(desktopWidth)
	const overflowing = `[...document.querySelectorAll("html, .scroll:has(table), .name, td")]
		.filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.textContent.slice(0, 80))`
	if cut := w.value(overflowing); cut != "" {
		w.t.Errorf("at %s, this is too wide for a phone: %s", w.value("location.href"), cut)
	}
}

// photograph checks that the page fits a phone, and saves pictures of it if -screenshots asks.
func (w *window) photograph(name string) {
	w.t.Helper()
	w.fitsAPhone()
	if *screenshots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		tell(w, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		for _, width := range []int64{phoneWidth, desktopWidth} {
			w.resize(width)
			picture, err := chromedp.Run(w.ctx, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, scheme, width)), picture, 0o644)
			}
			if err != nil {
				w.t.Fatal(err)
			}
		}
	}
}

// localSpec returns a Spec of local resources, each written as the inside of a YAML flow mapping.
func localSpec(resources ...string) string {
	return "resources:\n  - {type: Local, " + strings.Join(resources, "}\n  - {type: Local, ") + "}\n"
}

// numbered returns format filled in with each number from 1 to n.
func numbered(n int, format string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i+1)
	}
	return texts
}
