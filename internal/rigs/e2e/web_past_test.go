package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp/kb"
)

func saysWhatChanged(_ *testing.T, w *window) {
	u := w.user
	deploy := func(text string, port int, flags ...string) {
		u.write("spec.yaml", localSpec(
			fmt.Sprintf(`id: settings, attributes: {kind: Value, value: {text: %q, token: %s}}`, text, strings.Repeat("x", 600)),
			fmt.Sprintf(`id: gateway, attributes: {kind: Value, value: {port: %d}}`, port)))
		u.ok(append([]string{"apply", "-s", "shop", "-f", "spec.yaml", "-y"}, flags...)...)
	}
	text := strings.Join(numbered(60, "option_%d = a value that is long enough for the text to pass two kilobytes\n"), "")
	edited := strings.Replace(text, "option_45 = a", "option_45 = another", 1)
	deploy(text, 80)
	deploy(edited, 80, "--operator", "operator-b", "-m", "raise the limit")
	deploy(strings.TrimSuffix(edited, "\n"), 80)

	// With no points it compares the last run, and keeps to that run after the next.
	w.open("/diff?stack=shop")
	w.sees(".fields", "option_60", "no line break at the end")
	w.holds(`location.search === "?stack=shop&from=2&to=3"`)
	w.fill("from", "half typ")
	deploy(edited, 8443)
	w.holds(`performance.getEntriesByType("resource").filter((entry) => entry.name.includes("/api/v1/diff")).length > 1`)
	w.lacks("main", "gateway")
	w.holds(`document.getElementById("from").value === "half typ"`)

	// A blank From is the run before To. One changed line is shown with its neighbours alone.
	w.fill("from", "")
	w.fill("to", "run 2 "+kb.Enter)
	w.sees("ins", "option_45 = another")
	w.lacks(".fields", "option_30")
	w.photograph("diff")
	w.fill("to", "99"+kb.Enter)
	w.sees("main:has(form #to) [role=alert]", "To: run 99", "ends with run 4")
	w.photograph("mistyped")
	w.fill("to", "4"+kb.Enter)
	w.fill("filter", "8443")
	w.sees(".change:only-of-type", "gateway")
	w.fill("filter", "nothing like it")
	w.sees(".empty", "The filter hides 2 differences")
	w.open("/diff?stack=shop&from=4&to=1")
	w.sees(".notice", "From is later than To")

	// A long value leaves the field's name room, and an entry that kept only a value's start leads to the whole.
	w.open("/resource?stack=shop&key=settings&at=2")
	w.holds(element(".path", "value.token") + `?.getClientRects().length === 1`)
	w.click("#history tr:nth-last-child(3) a", "Compare in full")
	w.sees("ins", "option_45 = another")

	// Runs can be filtered, and paged both ways.
	w.open("/runs?stack=shop")
	w.sees("tr", "run 4")
	w.photograph("runs")
	w.fill("filter", "operator-b limit")
	w.sees("tbody tr:only-child", "run 2")
	w.fill("filter", "")
	w.fill("resource", "gate")
	w.sees("tbody tr:first-child:nth-last-child(2)", "run 4")
	w.open("/runs?stack=shop&limit=1&before=2")
	w.click("a", "← Newer")
	w.sees("tbody tr:only-child", "run 2")
}

func leadsFromATimeToItsEntry(t *testing.T, w *window) {
	u := w.user
	tell(w, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/Berlin"})
	for version := range 2 {
		u.write("spec.yaml", localSpec(fmt.Sprintf(`id: settings, attributes: {kind: Value, value: %d}`, version)))
		u.ok("apply", "-s", "shop", "-f", "spec.yaml", "-y")
	}
	w.open("/resource?stack=shop&key=settings")
	w.sees("#history tr", "@2")
	rows := w.value(`[...document.querySelectorAll("#history tbody tr")].map((row) => row.dataset.key + " " + row.querySelector("time").textContent)`)
	w.open("/resources?stack=shop")
	for _, layout := range []string{"2006-01-02 15:04:05.000000 -07:00", "2006-01-02 15:04:05.000000"} {
		for row := range strings.SplitSeq(rows, ",") {
			entry, shown, _ := strings.Cut(strings.TrimPrefix(row, "@"), " ")
			moment, err := time.Parse("2006-01-02 15:04:05 -07:00", shown)
			_, offset := moment.Zone()
			if err != nil || offset != 3600 && offset != 7200 {
				t.Fatalf("entry %s is shown at %q, which is no time in Berlin", entry, shown)
			}
			w.paste("at", moment.Format(layout))
			w.sees("#past", "at entry "+entry+" of", shown)
		}
	}
}

func showsWhatDependsOnWhat(_ *testing.T, w *window) {
	u := w.user
	const last = "a-resource-at-the-far-end-of-the-graph-with-a-long-name"
	resources := numbered(40, `id: worker-%d, dependsOn: [database], attributes: {kind: Value, value: 1}`)
	resources = append(resources,
		`id: network, attributes: {kind: Value, value: 1}`,
		`id: database, dependsOn: [network], attributes: {kind: Value, value: 1}`,
		`id: `+last+`, dependsOn: [`+strings.Join(numbered(40, "worker-%d"), ", ")+`], attributes: {kind: Value, value: 1}`)
	u.write("spec.yaml", localSpec(resources...))
	u.ok("apply", "-s", "shop", "-f", "spec.yaml", "-y")
	u.ok("refresh", "-s", "shop", "-y")

	// The resource is marked and scrolled to. Its name is whole, and at full size.
	w.resize(phoneWidth)
	w.open("/graph?stack=shop&around=" + last)
	marked := element(".graph a[aria-current]", last)
	w.holds(marked)
	w.holds(`((box) => box.left >= 0 && box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight)(` + marked + `.getBoundingClientRect())`)
	w.holds(fmt.Sprintf(`[...%s.querySelectorAll("text:not(.status)")].map((line) => line.textContent).join("") === %q`, marked, last))
	w.holds(marked + `.querySelector("text").getBoundingClientRect().height >= 13`)
	w.sees("main:has(path[marker-end]) .legend", "An arrow leads from a resource to one that needs it")
	w.resize(desktopWidth)
	w.open("/graph?stack=shop&around=worker-7")
	w.sees(".graph a[aria-current]", "worker-7")
	w.photograph("graph")

	// The past is marked as such, and the tabs stay in it.
	w.open("/resource?stack=shop&key=database&at=1")
	w.click("summary", "and 30 more")
	w.holds(element(".facts a", "worker-9") + `.checkVisibility()`)
	w.photograph("past")
	w.click("#tabs a", "Graph")
	w.sees("main:has(.graph) #past", "This is the past", "run 1")
	w.click("a", "Show the latest")
	w.sees("main:not(:has(#past)) h1", "Graph")

	w.open("/resource?stack=shop")
	w.sees("h1", "Resources")
}

func showsSourcesAndCharts(_ *testing.T, w *window) {
	u := w.user.withCluster()
	u.write("reckon.yaml", "sources:\n  - {name: front, path: storefront}\n  - {name: notes, path: notes.yaml}\n")
	u.write("notes.yaml", localSpec(`id: readme, attributes: {kind: Value, value: 1}`))
	u.write("storefront/templates/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n")
	for _, version := range []string{"1.0.0", "1.1.0"} {
		u.write("storefront/Chart.yaml", "{apiVersion: v2, name: storefront, appVersion: spring, version: "+version+"}\n")
		u.ok("apply", "-s", "shop", "-y")
	}
	w.open("/resources?stack=shop")
	w.fill("filter", "notes")
	w.sees(".scroll tbody tr:only-child", "readme", "notes")
	w.click("td a", "readme")
	w.sees(".facts div", "Source", "notes")

	w.open("/")
	w.sees("tr", "shop", "front: storefront 1.1.0")
	w.click("td a", "shop")
	w.fill("filter", "storefront 1.0.0")
	w.sees("tbody tr:only-child", "run 1", "storefront 1.0.0")
	w.open("/run?stack=shop&run=2")
	w.sees("#charts tr", "front", "storefront", "1.1.0", "spring", "2, since run 2")
	w.photograph("charts")
	w.click("a", "What changed")
	w.sees("#charts tr", "front", "storefront 1.0.0", "storefront 1.1.0")
	w.photograph("chart-moved")
	w.open("/resources?stack=shop&at=1")
	w.sees("#charts tr", "1.0.0")
}
