package tracing

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// setenv leaves the given variables as the only ones about tracing.
func setenv(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "TRACE") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// play traces events a second apart.
func play(t *testing.T, all ...events.Data) error {
	tracer, err := FromEnvironment(t.Context(), "v1")
	if err != nil {
		t.Fatal(err)
	}
	for i, d := range all {
		tracer.Observe(events.Event{Stack: "shop", Run: 1, Seq: uint64(i + 1), Time: time.Unix(int64(i+1), 0), Data: d})
	}
	return tracer.Close(t.Context())
}

func TestRunAndStepsReachTheCollectorUnderTheParent(t *testing.T) {
	received := make(chan *collect.ExportTraceServiceRequest, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collect.ExportTraceServiceRequest
		if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &request) != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != "shop" {
			t.Errorf("a bad request to %s, with %v", r.URL, r.Header)
		}
		received <- &request
	}))
	defer collector.Close()
	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	setenv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-team=shop",
		"OTEL_SERVICE_NAME=deploys", "TRACEPARENT=00-"+traceID+"-"+parentID+"-01")

	web := journal.Step{Verb: journal.Create, Key: "web", Type: "Deployment"}
	job := journal.Step{Verb: journal.Update, Key: "job", Type: "Job"}
	if err := play(t,
		events.RunStarted{Command: journal.ApplyRun},
		events.StepStarted{Step: web}, events.StepStarted{Step: job},
		events.StepFinished{Step: web, Op: 2, Status: resource.Unready},
		events.StepFailed{Step: job, Op: 3, Error: "refused"},
		events.Outputs{Step: web, Status: resource.Ready},
		events.RunFinished{Result: journal.Failed, Error: "job failed"},
	); err != nil {
		t.Fatal(err)
	}

	batch := (<-received).GetResourceSpans()[0]
	if !strings.Contains(batch.GetResource().String(), "deploys") {
		t.Errorf("the service is %v", batch.GetResource())
	}
	spans := batch.GetScopeSpans()[0].GetSpans()
	parents := map[string]string{parentID: "pipeline"}
	for _, s := range spans {
		parents[fmt.Sprintf("%x", s.GetSpanId())] = s.GetName()
	}
	var got strings.Builder
	for _, s := range spans {
		if fmt.Sprintf("%x", s.GetTraceId()) != traceID {
			t.Errorf("%s is in another trace", s.GetName())
		}
		fmt.Fprintf(&got, "%s > %s %d-%d %q\n", parents[fmt.Sprintf("%x", s.GetParentSpanId())], s.GetName(),
			s.GetStartTimeUnixNano()/1e9, s.GetEndTimeUnixNano()/1e9, s.GetStatus().GetMessage())
	}
	if want := `reckon apply > update Job 3-5 "refused"
reckon apply > create Deployment 2-6 ""
pipeline > reckon apply 1-7 "job failed"
`; got.String() != want {
		t.Errorf("got:\n%s", &got)
	}
}

func TestCollectorThatRefusesIsReportedAtTheEnd(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	setenv(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+collector.URL+"/wrong")
	if err := play(t, events.RunStarted{}); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v", err)
	}
}

func TestTracingIsOffWithoutAUsableEndpoint(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.invalid"
	for _, c := range []struct {
		variables []string
		warns     bool
	}{
		{[]string{"OTEL_TRACES_EXPORTER=otlp", "OTEL_SERVICE_NAME=x"}, false},
		{[]string{endpoint, "OTEL_SDK_DISABLED=TRUE"}, false},
		{[]string{endpoint, "OTEL_TRACES_EXPORTER=none"}, false},
		{[]string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, true},
		{[]string{"OTEL_EXPORTER_OTLP_ENDPOINT=collector.invalid:4318"}, true},
	} {
		setenv(t, c.variables...)
		if on, err := configured(); on || (err != nil) != c.warns {
			t.Errorf("%v: on=%v, %v", c.variables, on, err)
		}
	}
}
