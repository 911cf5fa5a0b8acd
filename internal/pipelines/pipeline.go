// Package pipelines turns the messages of any topic into updates: it decodes them,
// runs their transform, adds their metadata and gives them an id.
//
// It reads no topic and writes no record. Batches, stamps, sinks and dead letters are those of the repositories.
package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/outage"
	"indexer/internal/pipelines/avro"
	"indexer/internal/pipelines/script"
	"indexer/internal/rawjson"
)

// A Message is a Kafka record. It is a tombstone if its Value is null or empty.
type Message struct {
	script.Meta
	Value []byte
}

// A Pipeline is safe for concurrent use.
type Pipeline struct {
	config.Pipeline
	Outlet *indexing.Outlet
	// Registry is nil unless the pipeline reads Avro.
	Registry *avro.Registry

	outages *outage.Board
	// Each script is nil unless it is configured.
	transform, key, value *script.Script
}

// All are the pipelines of a service, in the order of their numbers.
type All []*Pipeline

// Find returns a pipeline, or an error that lists the names.
func (all All) Find(name string) (*Pipeline, error) {
	var names []string
	for _, p := range all {
		if names = append(names, p.Name); p.Name == name {
			return p, nil
		}
	}
	return nil, fmt.Errorf("unknown pipeline %q; the pipelines are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

var operations = map[config.Word]indexing.Operation{
	config.IndexOperation: indexing.Replace, config.CreateOperation: indexing.Create, config.UpsertOperation: indexing.Merge,
}

var nouns = map[config.Word]string{config.IndexSink: "index", config.KafkaSink: "sink topic", config.ClickHouseTarget: "table"}

// New compiles a pipeline's scripts. Its appender is nil if its sink is the engine.
func New(cfg config.Pipeline, appender indexing.Writer, outages *outage.Board) (*Pipeline, config.Problems) {
	var problems config.Problems
	compile := func(compile func(name, source string) (*script.Script, error), name, variable, source string) *script.Script {
		if source == "" {
			return nil
		}
		s, err := compile(name, source)
		if err != nil {
			problems = append(problems, config.Note{Variable: cfg.Variable(variable), Text: err.Error()})
		}
		return s
	}
	p := &Pipeline{Pipeline: cfg, outages: outages}
	if cfg.TransformFile != "" {
		p.transform = compile(script.Compile, "the transform", "TRANSFORM_FILE", cfg.Transform)
	} else {
		p.transform = compile(script.Compile, "the transform", "TRANSFORM", cfg.Transform)
	}
	if cfg.Format == config.Avro || cfg.Metadata.KeyFormat == config.Avro {
		p.Registry = avro.NewRegistry(cfg.SchemaRegistry)
	}
	outlet := indexing.Outlet{
		Pipeline: cfg.Name, Index: indexing.Index{Name: cfg.IndexName, Definition: cfg.IndexDefinition},
		Operation: operations[cfg.Operation], SkipMisfits: bool(cfg.IgnoreMappingErrors), Appender: appender, Noun: nouns[cfg.Sink],
	}
	if cfg.Sink == config.KafkaSink {
		p.key = compile(script.CompileExpression, "SINK_KEY", "SINK_KEY", cfg.SinkKey)
		p.value = compile(script.CompileExpression, "SINK_VALUE", "SINK_VALUE", cfg.SinkValue)
		outlet.Index = indexing.Index{Name: string(cfg.SinkTopic)}
	}
	p.Outlet = indexing.NewOutlet(outlet)
	return p, problems
}

// String returns the name under which the outages of the pipeline's topic and group are listed.
func (p *Pipeline) String() string { return "pipeline " + p.Name }

// RegistryName is the same for its schema registry.
func (p *Pipeline) RegistryName() string { return "schema registry of " + p.Name }

// Convert returns a message's unstamped updates, and a Hint if it is to have no effect.
// It waits out the schema registry. Unless ctx has ended, its error is the message's fault.
func (p *Pipeline) Convert(ctx context.Context, m Message) ([]indexing.Update, error) {
	m.Tombstone = len(m.Value) == 0
	records, err := p.records(ctx, m)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return []indexing.Update{{Kind: indexing.Hint}}, nil
	}
	if p.shareKey(records) {
		return nil, indexing.Faultf("the transform gave several records that have the key as their id; give each an _id")
	}
	var metadata []byte
	if bool(p.Metadata.Enabled) && !m.Tombstone {
		if metadata, err = p.metadata(ctx, m); err != nil {
			return nil, err
		}
	}
	updates, size := make([]indexing.Update, len(records)), 0
	for i, record := range records {
		if metadata != nil {
			record = withMetadata(record, metadata)
		}
		doc, err := p.document(ctx, m, record, i)
		if err != nil {
			return nil, err
		}
		u := &updates[i]
		if u.ID, u.Documents = doc.ID, []indexing.Document{doc}; p.Sink == config.KafkaSink {
			u.ID = "" // A key may be any part of the record, which no log is to quote.
		}
		if m.Tombstone {
			u.State = indexing.Deleted
		}
		if size += len(doc.ID) + len(doc.Body); size > maxOutputBytes {
			return nil, indexing.Faultf("the message makes over %d MiB of records", maxOutputBytes>>20)
		}
	}
	return updates, nil
}

// records returns what a message holds for the sink. Each is an object, except that an untransformed tombstone's is nothing.
func (p *Pipeline) records(ctx context.Context, m Message) ([]gjson.Result, error) {
	var payload []byte
	if !m.Tombstone {
		var err error
		if payload, err = p.payload(ctx, m.Value); err != nil {
			return nil, err
		}
	}
	switch {
	case p.transform != nil:
		return p.transformed(payload, m)
	case !m.Tombstone:
		record := rawjson.Parse(payload)
		if err := rawjson.WantObject(record); err != nil {
			return nil, about("the value", err)
		}
		return []gjson.Result{record}, nil
	case p.Tombstones == config.IgnoreTombstones:
		return nil, nil
	case len(m.Key) == 0:
		return nil, indexing.Faultf("%s; %s=ignore skips such messages", keyless, p.Variable("TOMBSTONES"))
	case p.Tombstones == config.DeleteTombstones:
		return []gjson.Result{{}}, nil
	case p.Sink == config.ClickHouseTarget:
		return nil, indexing.Faultf("the message is a tombstone, and a ClickHouse table is append-only; %s=ignore skips such messages", p.Variable("TOMBSTONES"))
	}
	return nil, indexing.Faultf("the message is a tombstone; set %s to delete or ignore", p.Variable("TOMBSTONES"))
}

const keyless = "the message is a tombstone without a key, so it names nothing to delete"

func (p *Pipeline) transformed(payload []byte, m Message) ([]gjson.Result, error) {
	text, err := p.transform.Transform(payload, m.Meta)
	var records []gjson.Result
	if err == nil {
		records, err = resultsOf(rawjson.Parse(text), m.Tombstone)
	}
	if err != nil && m.Tombstone && len(m.Key) == 0 {
		return nil, fmt.Errorf("%s: %w", keyless, err)
	}
	return records, err
}

func resultsOf(result gjson.Result, tombstone bool) ([]gjson.Result, error) {
	records := []gjson.Result{result}
	if result.IsArray() {
		records = result.Array()
	}
	for _, record := range records {
		if !record.IsObject() {
			return nil, indexing.Faultf("the transform gave %s; it must give an object or an array of objects, and [] to skip a record", rawjson.Kind(record))
		}
		if !tombstone {
			continue
		}
		if fields := record.Map(); len(fields) != 1 || rawjson.Text(fields[idField]) == "" {
			return nil, indexing.Faultf("for a tombstone the transform must give an _id and no other field, or [] to ignore it")
		}
	}
	return records, nil
}

// document returns what the sink is to get for a message's nth record. For a topic the id is the key.
func (p *Pipeline) document(ctx context.Context, m Message, record gjson.Result, n int) (doc indexing.Document, err error) {
	if p.Sink == config.KafkaSink {
		return p.forwarded(m, record)
	}
	if doc.ID, record, err = p.identify(ctx, m, record, n); !m.Tombstone {
		doc.Body = rawjson.Bytes(record)
	}
	return doc, err
}

func (p *Pipeline) forwarded(m Message, record gjson.Result) (doc indexing.Document, err error) {
	key := m.Key
	if p.key != nil {
		key, _, err = p.key.Bytes(rawjson.Bytes(record), m.Meta)
	}
	switch doc.ID = string(key); {
	case err != nil || m.Tombstone:
	case p.value != nil:
		var null bool
		if doc.Body, null, err = p.value.Bytes(rawjson.Bytes(record), m.Meta); err == nil && doc.Body == nil && !null {
			return doc, indexing.Faultf("SINK_VALUE gave undefined; only null sends a tombstone")
		}
	default:
		doc.Body = rawjson.Bytes(record)
	}
	if err == nil && doc.Body == nil && doc.ID == "" {
		return doc, indexing.Faultf("the tombstone for the sink topic would have no key, so it names nothing to delete")
	}
	return doc, err
}

// about makes a Fault of a complaint that lacks its subject.
func about(subject string, complaint error) error {
	fault := &indexing.Fault{Cause: subject + " " + complaint.Error()}
	if inner, is := errors.AsType[*indexing.Fault](complaint); is {
		fault.Detail = inner.Detail
	}
	return fault
}
