package monitor

import (
	"github.com/prometheus/client_golang/prometheus"

	"indexer/internal/ingest"
)

// A Gateway counts what shippers have sent. It is an *ingest.Gateway.
type Gateway interface {
	Status() ingest.Status
}

func collectIngest(s *ingest.Status, out chan<- prometheus.Metric) {
	if s == nil {
		return
	}
	requests := family(out, prometheus.CounterValue, "ingest_requests_total", "Bulks or inserts that this replica's gateway has sent to a target.", "target")
	documents := family(out, prometheus.CounterValue, "ingest_documents_total", "Documents of those requests, by their fate at that target.", "target", "outcome")
	for _, t := range s.Targets {
		requests(float64(t.Requests), t.Name)
		documents(float64(t.Written), t.Name, "written")
		documents(float64(t.Failed), t.Name, "failed")
	}
	refused := family(out, prometheus.CounterValue, "ingest_refused_requests_total", "Requests of shippers that were answered with a 429 or a 401.", "reason")
	refused(float64(s.Overloaded), "overloaded")
	refused(float64(s.Unauthorized), "unauthorized")
}
