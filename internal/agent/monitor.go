package agent

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// monitor holds what an agent tells of itself.
type monitor struct {
	registry          *prometheus.Registry
	runs, driftChecks *prometheus.CounterVec
	declined          prometheus.Counter
	working           prometheus.Gauge
	drifted           *prometheus.GaugeVec
	// inTouch says that the state answered the last request.
	inTouch atomic.Bool
}

func newMonitor() *monitor {
	m := &monitor{registry: prometheus.NewRegistry()}
	metrics := promauto.With(m.registry)
	m.runs = metrics.NewCounterVec(prometheus.CounterOpts{Name: "reckon_agent_runs_total", Help: "Runs that the agent took up, by result."}, []string{"result"})
	m.declined = metrics.NewCounter(prometheus.CounterOpts{Name: "reckon_agent_declined_total", Help: "Unfinished runs that the agent would not take up."})
	m.working = metrics.NewGauge(prometheus.GaugeOpts{Name: "reckon_agent_stacks_in_progress", Help: "Stacks that the agent holds now."})
	m.driftChecks = metrics.NewCounterVec(prometheus.CounterOpts{Name: "reckon_agent_drift_checks_total", Help: "Checks for drift, by outcome."}, []string{"outcome"})
	m.drifted = metrics.NewGaugeVec(prometheus.GaugeOpts{Name: "reckon_agent_drifted_resources", Help: "Resources that are not as deployed, at the stack's last check."}, []string{"stack"})
	return m
}

func (m *monitor) contacted(err error) { m.inTouch.Store(err == nil) }

// Handler serves /healthz, which answers for as long as the process does; /readyz, which says
// whether the state can be reached; and /metrics.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.monitor.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !a.monitor.inTouch.Load() {
			http.Error(w, "the state has not answered", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return mux
}
