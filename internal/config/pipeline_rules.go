package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const maxBatchSize = 100_000

// pipelineName can stand in a path, in a list of a header, and in the names of a group and a topic.
var pipelineName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,99}$`)

func (l *loader) validatePipeline(p *Pipeline, cfg *Config) {
	if !pipelineName.MatchString(p.Name) {
		l.problem(p.Variable("NAME"), "must be up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit, not %q", p.Name)
	}
	l.validateSource(p, cfg)
	l.validateDecoding(p)
	l.validateTransform(p)
	l.oneOf(p.Variable("SINK"), p.Sink, IndexSink, KafkaSink, ClickHouseTarget)
	if p.Sink == KafkaSink {
		l.validateKafkaSink(p, cfg)
		l.unheeded(p, "when SINK is kafka", "INDEX_NAME", "INDEX_MAPPING_FILE", "ID", "OPERATION", "IGNORE_MAPPING_ERRORS")
	} else {
		l.validateIndexSink(p, cfg)
		l.unheeded(p, "unless SINK is kafka", "SINK_TOPIC", "SINK_CONNECTION", "SINK_KEY", "SINK_VALUE", "SINK_PRODUCER_PROPERTIES")
	}
	if p.Sink == ClickHouseTarget {
		l.validateTableSink(p)
	} else {
		l.unheeded(p, "unless SINK is clickhouse", "SCHEMA_OVERRIDES")
	}
}

func (l *loader) validateTableSink(p *Pipeline) {
	l.needClickHouse(p.Variable("SINK"))
	if p.Operation == UpsertOperation {
		l.problem(p.Variable("OPERATION"), "cannot be upsert, as a ClickHouse table is append-only")
	}
	if p.Tombstones == DeleteTombstones {
		l.problem(p.Variable("TOMBSTONES"), "cannot be delete, as a ClickHouse table is append-only")
	}
}

// unheeded warns of those of a pipeline's variables that are set.
func (l *loader) unheeded(p *Pipeline, when string, names ...string) {
	for _, name := range names {
		if l.given(p.Variable(name)) {
			l.warn(p.Variable(name), "has no effect %s", when)
		}
	}
}

func (l *loader) validateSource(p *Pipeline, cfg *Config) {
	l.require(p.Variable("TOPIC"), string(p.Topic))
	p.DLQ = cmp.Or(p.DLQ, Topic(p.Name+"-dlq"))
	p.Source = Kafka{Connection: l.connection(p.Variable("CONNECTION"), p.Connection, cfg), GroupID: cmp.Or(p.GroupID, cfg.Kafka.GroupID+"-"+p.Name)}
	if p.GroupID == "" && cfg.Kafka.GroupID == "" && p.Connection != "" {
		l.problem(p.Variable("GROUP_ID"), "or MAESTRO_KAFKA_GROUP_ID is required")
	}
	l.oneOf(p.Variable("START_OFFSET"), p.StartOffset, Earliest, Latest)
	if p.BatchSize < 1 || p.BatchSize > maxBatchSize {
		l.problem(p.Variable("BATCH_SIZE"), "must be from 1 to %d", maxBatchSize)
	}
}

// connection returns the named one, and for no name the service's own.
func (l *loader) connection(variable, name string, cfg *Config) Connection {
	var names []string
	for _, c := range cfg.Connections {
		if names = append(names, c.Name); c.Name == name {
			return c.Connection
		}
	}
	if name != "" {
		l.problem(variable, "is %q, which is the NAME of no MAESTRO_CONNECTIONS_<n>; they are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	} else if !l.given("MAESTRO_KAFKA_BROKERS") {
		l.problem(variable, "or MAESTRO_KAFKA_BROKERS is required")
	}
	return cfg.Kafka.Connection
}

func (l *loader) validateDecoding(p *Pipeline) {
	m := p.Metadata
	l.oneOf(p.Variable("COMPRESSION"), p.Compression, Uncompressed, Gzip, Zstd)
	l.oneOf(p.Variable("FORMAT"), p.Format, JSON, Avro)
	l.oneOf(p.Variable("METADATA_KEY_FORMAT"), m.KeyFormat, CSV, Regex, JSON, Avro)
	l.oneOf(p.Variable("METADATA_HEADER_ENCODING"), m.HeaderEncoding, UTF8, UTF16, UTF16BE, UTF16LE, Latin1, ASCII, Base64)
	if p.Format != Avro && m.KeyFormat != Avro {
		l.unheeded(p, "unless FORMAT or METADATA_KEY_FORMAT is avro", "SCHEMA_REGISTRY_URL")
	} else if p.SchemaRegistry.URL.Text == "" {
		l.problem(p.Variable("SCHEMA_REGISTRY_URL"), "is required for Avro")
	}
	if p.SchemaRegistry.URL.Base().User != nil {
		l.problem(p.Variable("SCHEMA_REGISTRY_URL"), "must not hold a login; use SCHEMA_REGISTRY_USERNAME and SCHEMA_REGISTRY_PASSWORD")
	}
	if m.KeyFormat != Regex {
		l.unheeded(p, "unless METADATA_KEY_FORMAT is regex", "METADATA_KEY_PATTERN")
	} else if m.KeyPattern.Regexp() == nil {
		l.problem(p.Variable("METADATA_KEY_PATTERN"), "is required when METADATA_KEY_FORMAT is regex")
	}
	if !m.Enabled {
		l.unheeded(p, "unless METADATA_ENABLED is true",
			"METADATA_TIMESTAMP_FIELD", "METADATA_KEY_FIELD", "METADATA_KEY_PATTERN", "METADATA_HEADER_PREFIX", "METADATA_HEADER_ENCODING")
	} else if m.TimestampField == m.KeyField {
		l.problem(p.Variable("METADATA_KEY_FIELD"), "and METADATA_TIMESTAMP_FIELD are both %q", m.KeyField)
	}
}

var scriptPath = regexp.MustCompile(`(?i)^[\w./\\:-]+\.(m?js|vrl)$`)

func (l *loader) validateTransform(p *Pipeline) {
	if file := p.Variable("TRANSFORM_FILE"); p.TransformFile != "" {
		script, err := ReadText(p.TransformFile)
		switch {
		case p.Transform != "":
			l.problem(file, "and %s are both set; keep one", p.Variable("TRANSFORM"))
		case strings.HasSuffix(strings.ToLower(p.TransformFile), ".vrl"):
			l.problem(file, "%s", unsupported["VRL"])
		case err != nil:
			l.problem(file, "cannot be read: %v", err)
		case strings.TrimSpace(script) == "":
			l.problem(file, "names an empty file")
		}
		p.Transform = script
	} else if scriptPath.MatchString(p.Transform) {
		l.problem(p.Variable("TRANSFORM"), "looks like a file's name, which belongs in %s", file)
	}
	if p.Tombstones == "" {
		return
	}
	l.oneOf(p.Variable("TOMBSTONES"), p.Tombstones, DeleteTombstones, IgnoreTombstones)
	if p.Transform != "" {
		l.problem(p.Variable("TOMBSTONES"), "cannot stand beside a transform, which decides about tombstones itself: it returns {_id} or []")
	}
}

func (l *loader) validateIndexSink(p *Pipeline, cfg *Config) {
	name := p.Variable("INDEX_NAME")
	l.require(name, p.IndexName)
	if err := CheckIndexName(p.IndexName); err != nil {
		l.problem(name, "%v", err)
	} else if slices.Contains(cfg.ReservedIndices(), p.IndexName) {
		l.problem(name, "is %q, which belongs to a repository or to the service itself; a pipeline needs another index", p.IndexName)
	}
	p.IndexDefinition = l.indexDefinition(p.prefix, p.IndexMappingFile)
	l.oneOf(p.Variable("OPERATION"), p.Operation, IndexOperation, CreateOperation, UpsertOperation)
	if p.Tombstones == DeleteTombstones && p.ID.From() != KeyID {
		l.problem(p.Variable("TOMBSTONES"), "is delete, which needs %s=key: a tombstone has only its key", p.Variable("ID"))
	}
	if p.Operation == UpsertOperation && p.ID.From() == OffsetID && p.Transform == "" {
		l.warn(p.Variable("OPERATION"), "is upsert, but every record has an id of its own; set %s", p.Variable("ID"))
	}
}

// ReservedIndices returns the names of the service's own indices, and of those that mirror a repository.
func (c Config) ReservedIndices() []string {
	names := []string{c.LedgerIndex(), c.JobsIndex(), c.PipelinesIndex()}
	for _, repo := range c.Repositories {
		names = append(names, repo.IndexName, repo.IndexAlias)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (l *loader) validateKafkaSink(p *Pipeline, cfg *Config) {
	l.require(p.Variable("SINK_TOPIC"), string(p.SinkTopic))
	p.Destination, p.SinkConnection = p.Source.Connection, cmp.Or(p.SinkConnection, p.Connection)
	if p.SinkConnection != p.Connection {
		p.Destination = l.connection(p.Variable("SINK_CONNECTION"), p.SinkConnection, cfg)
	}
	if slices.Equal(p.Destination.Brokers, p.Source.Brokers) && (p.SinkTopic == p.Topic || p.SinkTopic == p.DLQ) {
		l.problem(p.Variable("SINK_TOPIC"), "is %q, which is the pipeline's own TOPIC or DLQ", p.SinkTopic)
	}
}

// unsupported holds what similar tools have, and this one is asked for.
var unsupported = map[string]string{
	"VRL":     "asks for VRL, which is not supported; write the transform in JavaScript",
	"KINESIS": "asks for Kinesis, which is not supported; pipelines read and write Kafka",
}

var (
	pipelineVariable = regexp.MustCompile(`^MAESTRO_(PIPELINES|CONNECTIONS)_`)
	choice           = regexp.MustCompile(`_\d+_(SINK|FORMAT|TRANSFORM)$`)
)

// refuseUnsupported looks at the unknown variables too.
func (l *loader) refuseUnsupported() {
	for _, name := range slices.Sorted(maps.Keys(l.vars)) {
		if !pipelineVariable.MatchString(name) || !l.given(name) || l.known[name] && !choice.MatchString(name) {
			continue
		}
		for word, text := range unsupported {
			if strings.Contains(name, word) || strings.EqualFold(strings.TrimSpace(l.vars[name]), word) {
				l.problem(name, "%s", text)
			}
		}
	}
}
