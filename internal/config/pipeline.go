package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"indexer/internal/rawjson"
)

// Pipeline configures the way of one topic's records into an index, a table or another topic.
type Pipeline struct {
	Name    string
	Enabled Flag `default:"true"`

	Topic            Topic
	DLQ              Topic
	GroupID          string `split_words:"true"`
	Connection       string
	StartOffset      Word    `split_words:"true" default:"earliest"`
	PartitionOffsets Offsets `split_words:"true"`
	BatchSize        Count   `split_words:"true" default:"2000"`

	Compression    Word           `default:"none"`
	Format         Word           `default:"json"`
	SchemaRegistry SchemaRegistry `split_words:"true"`
	Tombstones     Word
	// Transform is the script, also where TransformFile has given it.
	Transform     string
	TransformFile string `split_words:"true"`
	Metadata      Metadata

	Sink                Word       `default:"index"`
	IndexName           string     `split_words:"true"`
	IndexMappingFile    string     `split_words:"true"`
	ID                  IDRule     `default:"offset"`
	Operation           Word       `default:"index"`
	IgnoreMappingErrors Flag       `split_words:"true"`
	SchemaOverrides     FieldTypes `split_words:"true"`

	SinkTopic              Topic      `split_words:"true"`
	SinkConnection         string     `split_words:"true"`
	SinkKey                string     `split_words:"true"`
	SinkValue              string     `split_words:"true"`
	SinkProducerProperties Properties `split_words:"true"`

	// Source is the connection and the group that the topic is read with, and Destination the connection of SinkTopic.
	Source          Kafka      `ignored:"true"`
	Destination     Connection `ignored:"true"`
	IndexDefinition []byte     `ignored:"true"`

	prefix string
}

// Variable returns the full name of one of the pipeline's variables.
func (p Pipeline) Variable(name string) string { return p.prefix + "_" + name }

// SchemaRegistry is a server with Confluent's API.
type SchemaRegistry struct {
	URL      URL
	Username string
	Password Secret
}

// Metadata says how a record gains its message's timestamp, key and headers.
type Metadata struct {
	Enabled        Flag
	TimestampField string  `split_words:"true" default:"kafka.timestamp"`
	KeyField       string  `split_words:"true" default:"kafka.key"`
	KeyFormat      Word    `split_words:"true" default:"csv"`
	KeyPattern     Pattern `split_words:"true"`
	HeaderPrefix   string  `split_words:"true" default:"kafka.header."`
	HeaderEncoding Word    `split_words:"true" default:"utf-8"`
}

// The words of a pipeline's settings.
const (
	Earliest Word = "EARLIEST"
	Latest   Word = "LATEST"

	Uncompressed Word = "NONE"
	Gzip         Word = "GZIP"
	Zstd         Word = "ZSTD"

	JSON  Word = "JSON"
	Avro  Word = "AVRO"
	CSV   Word = "CSV"
	Regex Word = "REGEX"

	DeleteTombstones Word = "DELETE"
	IgnoreTombstones Word = "IGNORE"

	IndexSink Word = "INDEX"
	KafkaSink Word = "KAFKA"

	IndexOperation  Word = "INDEX"
	CreateOperation Word = "CREATE"
	UpsertOperation Word = "UPSERT"

	OffsetID Word = "OFFSET"
	KeyID    Word = "KEY"
	FieldID  Word = "FIELD"

	UTF8    Word = "UTF-8"
	UTF16   Word = "UTF-16"
	UTF16BE Word = "UTF-16BE"
	UTF16LE Word = "UTF-16LE"
	Latin1  Word = "ISO-8859-1"
	ASCII   Word = "US-ASCII"
	Base64  Word = "BASE64"
)

// An IDRule says where a document's id comes from.
type IDRule struct {
	from Word
	path string
}

// Decode implements envconfig.Decoder.
func (r *IDRule) Decode(value string) error {
	from, path, _ := strings.Cut(value, ":")
	rule := IDRule{Word(strings.ToUpper(strings.TrimSpace(from))), strings.TrimSpace(path)}
	if (rule.from == OffsetID || rule.from == KeyID) && rule.path == "" || rule.from == FieldID && rule.path != "" {
		*r = rule
		return nil
	}
	return fmt.Errorf("must be offset, key, or field: and a path such as field:a.b, not %q", value)
}

// From returns OffsetID, KeyID or FieldID.
func (r IDRule) From() Word { return r.from }

// Path returns the dotted path of a FieldID.
func (r IDRule) Path() string { return r.path }

// Offsets holds an offset for some partitions.
type Offsets map[int32]int64

// Decode implements envconfig.Decoder.
func (o *Offsets) Decode(value string) error {
	*o = Offsets{}
	for _, pair := range splitList(value) {
		left, right, _ := strings.Cut(pair, ":")
		partition, leftErr := strconv.ParseInt(strings.TrimSpace(left), 10, 32)
		offset, rightErr := strconv.ParseInt(strings.TrimSpace(right), 10, 64)
		if leftErr != nil || rightErr != nil || partition < 0 || offset < 0 {
			return fmt.Errorf("must be partition:offset pairs such as 0:120,1:95, but has %q", pair)
		}
		if _, twice := (*o)[int32(partition)]; twice {
			return fmt.Errorf("has partition %d twice", partition)
		}
		(*o)[int32(partition)] = offset
	}
	return nil
}

// A Pattern is a regular expression. Its Regexp is nil unless it is set.
type Pattern struct{ compiled *regexp.Regexp }

// Decode implements envconfig.Decoder.
func (p *Pattern) Decode(value string) (err error) {
	if p.compiled, err = regexp.Compile(value); err != nil {
		return fmt.Errorf("must be a regular expression in RE2's syntax: %w", err)
	}
	return nil
}

// Regexp returns the compiled pattern.
func (p Pattern) Regexp() *regexp.Regexp { return p.compiled }

// Properties are written as a JSON object, or as name=value pairs between commas or line breaks. Names are kept in lower case.
type Properties map[string]string

// Decode implements envconfig.Decoder.
func (p *Properties) Decode(value string) error {
	*p = Properties{}
	set := func(name, value string) { (*p)[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value) }
	if strings.HasPrefix(value, "{") {
		if !json.Valid([]byte(value)) {
			return errors.New(`is not valid JSON; write {"acks": "all"} or acks=all,linger.ms=5`)
		}
		for name, value := range rawjson.Parse([]byte(value)).Map() {
			set(name, value.String())
		}
		return nil
	}
	for _, pair := range splitList(strings.ReplaceAll(value, "\n", ",")) {
		name, value, paired := strings.Cut(pair, "=")
		if !paired {
			return errors.New(`must be name=value pairs such as acks=all,linger.ms=5, or a JSON object`)
		}
		set(name, value)
	}
	return nil
}
