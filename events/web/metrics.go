package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("reckon_"+name, help, append([]string{"stack"}, labels...), nil)
}

var (
	healthMetric    = describe("stack_health", "1 for the stack's health, and 0 for each other value.", "health")
	resourcesMetric = describe("stack_resources", "Resources, by status.", "status")
	runsMetric      = describe("runs_total", "Runs started.")
	entriesMetric   = describe("journal_entries_total", "Journal entries written.")
	startedMetric   = describe("last_run_start_timestamp_seconds", "When the latest run started.")
	durationMetric  = describe("last_run_duration_seconds", "How long the latest run took, or has taken so far. A killed run has none.")
	successMetric   = describe("last_run_success", "1 if the latest run succeeded.")

	statuses = []resource.Status{resource.Ready, resource.Unready, resource.Tainted, resource.InDoubt, snapshot.Pending, snapshot.Deposed}
)

// serveMetrics reads them from the journals, so a restart of the server resets none.
func (s *site) serveMetrics(w http.ResponseWriter, r *http.Request) {
	stacks, err := s.stacks(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, stack := range stacks {
			stack.collect(out)
		}
	}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (s summary) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{s.Stack}, labels...)...)
	}
	for _, health := range healths {
		gauge(healthMetric, oneIf(health == s.Health), string(health))
	}
	if s.Error != "" {
		return
	}
	for _, status := range statuses {
		gauge(resourcesMetric, float64(s.Resources[status]), string(status))
	}
	gauge(startedMetric, float64(s.LastRun.Started.UnixMilli())/1000)
	if s.LastRun.Result != journal.Interrupted {
		gauge(durationMetric, s.LastRun.Ended.Sub(s.LastRun.Started).Seconds())
	}
	gauge(successMetric, oneIf(s.LastRun.Result == journal.Succeeded))
	out <- prometheus.MustNewConstMetric(runsMetric, prometheus.CounterValue, float64(s.LastRun.Number), s.Stack)
	out <- prometheus.MustNewConstMetric(entriesMetric, prometheus.CounterValue, float64(s.Head.Seq), s.Stack)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
