package pipelines

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"indexer/internal/config"
	"indexer/internal/pipelines/script"
	"indexer/internal/rawjson"
)

// metadata returns the object of the fields that a message's records gain. What the message lacks is left out.
func (p *Pipeline) metadata(ctx context.Context, m Message) ([]byte, error) {
	object, names := rawjson.Open(128), map[string]bool{}
	add := func(name string, value []byte) {
		if !names[name] && value != nil {
			object = object.Escaped(name, string(value))
		}
		names[name] = true
	}
	if m.Timestamp >= 0 {
		add(p.Metadata.TimestampField, strconv.AppendInt(nil, m.Timestamp, 10))
	}
	if len(m.Key) > 0 {
		column, err := p.firstColumn(ctx, m.Key)
		if err != nil {
			return nil, about("the key", err)
		}
		add(p.Metadata.KeyField, column)
	}
	// Of two headers with one name the last counts.
	for _, h := range slices.Backward(m.Headers) {
		add(p.Metadata.HeaderPrefix+h.Name, headerText(p.Metadata.HeaderEncoding, h))
	}
	return object.Close(), nil
}

// withMetadata adds the fields that a record lacks, under their dotted names and nested alike.
func withMetadata(record gjson.Result, metadata []byte) gjson.Result {
	lacking := rawjson.Open(len(metadata))
	rawjson.Parse(metadata).ForEach(func(name, value gjson.Result) bool {
		if !fieldAt(record, name.Str).Exists() {
			lacking = lacking.Member(name, value)
		}
		return true
	})
	return rawjson.Parse(rawjson.Merge(lacking.Close(), rawjson.Bytes(record)))
}

// firstColumn returns the JSON of a key's first column, or nil if it has none.
func (p *Pipeline) firstColumn(ctx context.Context, key []byte) ([]byte, error) {
	format := p.Metadata.KeyFormat
	if format == config.JSON || format == config.Avro {
		text, err := p.decode(ctx, format, key)
		if err != nil {
			return nil, err
		}
		var first []byte // ForEach visits any other value than an object or an array itself.
		rawjson.Parse(text).ForEach(func(_, value gjson.Result) bool { first = rawjson.Bytes(value); return false })
		return first, nil
	}
	if !utf8.Valid(key) {
		return nil, fmt.Errorf("is not UTF-8 text; check %s", p.Variable("METADATA_KEY_FORMAT"))
	}
	if format == config.Regex {
		match := p.Metadata.KeyPattern.Regexp().FindSubmatch(key)
		if match == nil {
			return nil, fmt.Errorf("does not match %s", p.Variable("METADATA_KEY_PATTERN"))
		}
		return rawjson.AppendString(nil, string(match[min(1, len(match)-1)])), nil
	}
	reader := csv.NewReader(bytes.NewReader(key))
	reader.LazyQuotes = true
	columns, err := reader.Read()
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("is not CSV: %w", err)
	}
	return rawjson.AppendString(nil, columns[0]), nil
}

var headerEncodings = map[config.Word]encoding.Encoding{
	config.UTF8:    unicode.UTF8,
	config.ASCII:   unicode.UTF8,
	config.UTF16:   unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	config.UTF16BE: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	config.UTF16LE: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	config.Latin1:  charmap.ISO8859_1,
}

// headerText returns the JSON of a header's value. Bytes that are no text become U+FFFD, since a
// tracing library's binary header is no reason to refuse a record.
func headerText(name config.Word, h script.Header) []byte {
	if h.Value == nil {
		return nil
	}
	if name == config.Base64 {
		return rawjson.AppendString(nil, base64.StdEncoding.EncodeToString(h.Value))
	}
	text, _ := headerEncodings[name].NewDecoder().Bytes(h.Value) // These decoders replace, and never fail.
	return rawjson.AppendString(nil, string(text))
}
