package pipelines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/pipelines/script"
	"indexer/internal/rawjson"
)

// An Effect is one thing that a sample would do.
type Effect struct {
	// Record counts the samples from 1.
	Record int `json:"record"`
	// Action is the pipeline's operation, or delete, send, skip or fail.
	Action   string          `json:"action"`
	Index    string          `json:"index,omitempty"`
	ID       string          `json:"id,omitempty"`
	Document json.RawMessage `json:"document,omitempty"`
	Topic    string          `json:"topic,omitempty"`
	Key      *string         `json:"key,omitempty"`
	Value    *string         `json:"value,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// A Rehearsal says how samples become messages.
type Rehearsal struct {
	// Key is that of every sample that has none of its own.
	Key []byte
	// Envelopes is set if each sample describes a whole message, and is not just its value.
	Envelopes bool
}

// Rehearse converts a stream of JSON samples in any layout, and reaches no server. A sample is what
// a message holds once it is decompressed and decoded, so an Avro value or key is given as JSON.
func (p *Pipeline) Rehearse(ctx context.Context, samples io.Reader, r Rehearsal, show func(Effect) error) error {
	plain := *p
	plain.Compression, plain.Format = config.Uncompressed, config.JSON
	if plain.Metadata.KeyFormat == config.Avro {
		plain.Metadata.KeyFormat = config.JSON
	}
	decoder := json.NewDecoder(transform.NewReader(samples, unicode.BOMOverride(transform.Nop)))
	for n := 1; ctx.Err() == nil; n++ {
		m := Message{Meta: script.Meta{Topic: string(p.Topic), Offset: int64(n - 1), Timestamp: time.Now().UnixMilli(), Key: r.Key}}
		err := decoder.Decode((*json.RawMessage)(&m.Value))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && r.Envelopes {
			err = m.open()
		}
		if err != nil {
			return fmt.Errorf("sample %d cannot be read: %s", n, strings.TrimPrefix(err.Error(), "json: "))
		}
		for _, effect := range plain.effects(ctx, m) {
			effect.Record = n
			if err := show(effect); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// open replaces a message, whose value is an envelope, with the one that it describes.
func (m *Message) open() error {
	const example = `an envelope looks like {"key": "k", "value": {"a": 1}, "headers": {"h": "v"}}, with a null value for a tombstone`
	envelope := struct {
		Key, Value        json.RawMessage
		Headers           map[string]string
		Partition         *int32
		Offset, Timestamp *int64
	}{Partition: &m.Partition, Offset: &m.Offset, Timestamp: &m.Timestamp}
	decoder := json.NewDecoder(strings.NewReader(string(m.Value)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&envelope); err != nil || envelope.Value == nil {
		return fmt.Errorf("%w; %s", cmp.Or(err, errors.New("it has no value")), example)
	}
	if m.Value = envelope.Value; string(m.Value) == "null" {
		m.Value = nil
	}
	if key := rawjson.Parse(envelope.Key); key.Raw == "null" {
		m.Key = nil
	} else if key.Exists() {
		m.Key = []byte(key.String())
	}
	for _, name := range slices.Sorted(maps.Keys(envelope.Headers)) {
		m.Headers = append(m.Headers, script.Header{Name: name, Value: []byte(envelope.Headers[name])})
	}
	return nil
}

func (p *Pipeline) effects(ctx context.Context, m Message) (effects []Effect) {
	updates, err := p.Convert(ctx, m)
	if err != nil {
		return []Effect{{Action: "fail", Error: indexing.Explain(err)}}
	}
	for _, u := range updates {
		if u.Kind == indexing.Hint {
			return []Effect{{Action: "skip"}}
		}
		doc := u.Documents[0]
		e := Effect{Action: strings.ToLower(string(p.Operation)), Index: p.IndexName, ID: doc.ID, Document: doc.Body}
		if p.Sink == config.KafkaSink {
			e = Effect{Action: "send", Topic: string(p.SinkTopic), Key: new(doc.ID), Value: new(string(doc.Body))}
		}
		if p.Sink == config.ClickHouseTarget && doc.Body == nil {
			return []Effect{{Action: "fail", Error: "a ClickHouse table is append-only, so nothing can be deleted from it"}}
		}
		if doc.Body == nil {
			e.Action, e.Value = "delete", nil
		}
		effects = append(effects, e)
	}
	return effects
}
