package checkup

import (
	"cmp"
	"context"

	"indexer/internal/config"
	"indexer/internal/pipelines"
)

// A Pipeline comes with the way to its own cluster.
type Pipeline struct {
	*pipelines.Pipeline
	Kafka Kafka
}

func (s Subject) pipeline(ctx context.Context, p Pipeline) []Finding {
	n := &notes{subject: p.String()}
	if !p.Enabled {
		n.add(OK, "", "is disabled, and not checked further")
		return n.findings
	}
	settings := func(connection string) string {
		return "the BROKERS, TLS and SASL settings of " + cmp.Or(connection, "MAESTRO_KAFKA")
	}
	if p.Registry != nil {
		if err := p.Registry.Ping(ctx); err != nil {
			n.add(Failed, "check "+p.Variable("SCHEMA_REGISTRY_URL"), "its schema registry: %v", err)
		} else {
			n.add(OK, "", "its schema registry answers")
		}
	}
	if p.Sink == config.KafkaSink {
		if err := p.Outlet.Appender.Prepare(ctx, p.Outlet.Index); err != nil {
			n.add(Failed, "check "+p.Variable("SINK_TOPIC")+", and "+settings(p.SinkConnection), "%s: %v", p.Outlet, err)
		} else {
			n.add(OK, "", "%s exists", p.Outlet)
		}
	}
	n.subject = "Kafka of " + p.String()
	if n.cluster(ctx, p.Kafka, p.Source.GroupID, settings(p.Connection), p.Variable("TOPIC")) {
		if err := p.Kafka.CheckStart(ctx); err != nil {
			n.subject = p.String()
			n.add(Failed, "", "%v", err)
		}
	}
	return n.findings
}

// outlet checks the index of a pipeline that writes to one.
func (s Subject) outlet(ctx context.Context, n *notes, p Pipeline) {
	n.subject = p.Outlet.String()
	switch rolls, err := s.Engine.Rolls(ctx, p.IndexName); {
	case err != nil:
		n.add(Failed, "", "%v", err)
	case rolls && p.Operation == config.CreateOperation:
		n.add(OK, "", "takes only new documents")
	case rolls:
		n.add(Failed, "set "+p.Variable("OPERATION")+" to create, or "+privileges+p.IndexName, "is a data stream, an alias of several indices, or forbidden")
	case s.usable(ctx, n, p.IndexName):
		n.add(OK, "", "exists")
	}
	if p.IndexDefinition != nil {
		if _, err := s.Engine.DefinitionMisfits(ctx, p.IndexDefinition, nil); err != nil {
			n.add(Failed, "correct "+p.IndexMappingFile, "%v", err)
		}
	}
}
