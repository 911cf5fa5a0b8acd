package pipelines

import (
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// idField names a document. The engines refuse it inside one.
const idField = "_id"

// identify returns the id of a message's nth record, and the record without an _id that has given it.
func (p *Pipeline) identify(ctx context.Context, m Message, record gjson.Result, n int) (id string, _ gjson.Result, err error) {
	var own gjson.Result
	if p.transform != nil || p.ID.Path() == idField {
		own = record.Get(idField)
	}
	switch {
	case own.Exists():
		id, err = idOf("the record's _id", own)
		return id, rawjson.Without(record, idField), err
	case p.ID.From() == config.FieldID:
		id, err = idOf("the id field "+p.ID.Path(), fieldAt(record, p.ID.Path()))
	case p.ID.From() == config.KeyID:
		id, err = p.keyID(ctx, m.Key)
	default:
		id = offsetID(m, n)
	}
	return id, record, err
}

// shareKey reports whether several of a message's records are named after its key, and so would replace each other.
func (p *Pipeline) shareKey(records []gjson.Result) bool {
	if len(records) < 2 || p.ID.From() != config.KeyID || p.Operation == config.UpsertOperation || p.Sink == config.KafkaSink {
		return false
	}
	unnamed := 0
	for _, record := range records {
		if !record.Get(idField).Exists() {
			unnamed++
		}
	}
	return unnamed > 1
}

func idOf(subject string, value gjson.Result) (string, error) {
	if value.Type != gjson.Null && value.Type != gjson.String && value.Type != gjson.Number {
		return "", indexing.Faultf("%s is %s, and not a string or a number", subject, rawjson.Kind(value))
	}
	return checked(subject, rawjson.Text(value))
}

func checked(subject, id string) (string, error) {
	if err := indexing.CheckName(id); err != nil {
		return "", about(subject, err)
	}
	return id, nil
}

// keyID takes the whole key, as a part of it could be that of another key too.
func (p *Pipeline) keyID(ctx context.Context, key []byte) (string, error) {
	const subject = "the key, which is the id,"
	if p.Metadata.KeyFormat != config.Avro || len(key) == 0 {
		return checked(subject, string(key))
	}
	text, err := p.decode(ctx, config.Avro, key)
	if err != nil {
		return "", about("the key", err)
	}
	if value := rawjson.Parse(text); !value.IsObject() {
		return idOf(subject, value)
	}
	return checked(subject, string(text))
}

// offsetID is a stored format. Its hash of the message tells it from one that has the same place in a topic that was made anew.
func offsetID(m Message, n int) string {
	var hash xxhash.Digest
	hash.Reset()
	var head [16]byte
	binary.BigEndian.PutUint64(head[:], uint64(m.Timestamp)) //nolint:gosec // Only its bits matter.
	binary.BigEndian.PutUint64(head[8:], uint64(len(m.Key)))
	for _, part := range [][]byte{head[:], m.Key, m.Value} {
		_, _ = hash.Write(part) // It never fails.
	}
	id := append(make([]byte, 0, len(m.Topic)+48), m.Topic...)
	id = strconv.AppendInt(append(id, ':'), int64(m.Partition), 10)
	id = strconv.AppendInt(append(id, ':'), m.Offset, 10)
	id = strconv.AppendUint(append(id, ':'), hash.Sum64(), 36)
	if n > 0 {
		id = strconv.AppendInt(append(id, ':'), int64(n), 10)
	}
	return string(id)
}

// fieldAt follows a dotted path. As in the engines, a key may itself hold some of the dots.
func fieldAt(object gjson.Result, path string) (found gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if rest, begins := strings.CutPrefix(path, key.Str); begins && rest == "" {
			found = value
		} else if begins && rest[0] == '.' && value.IsObject() {
			found = fieldAt(value, rest[1:])
		}
		return !found.Exists()
	})
	return found
}
