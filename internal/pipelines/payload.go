package pipelines

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/outage"
	"indexer/internal/rawjson"
)

const (
	// MaxValueBytes bounds a value, before and after it is decompressed.
	MaxValueBytes = 16 << 20
	// maxOutputBytes bounds the records of one message, each of which repeats its metadata.
	maxOutputBytes = 32 << 20
)

var errTooLarge = fmt.Errorf("is over %d MiB", MaxValueBytes>>20)

// payload returns the JSON that a value holds.
func (p *Pipeline) payload(ctx context.Context, value []byte) ([]byte, error) {
	value, err := decompress(p.Compression, value)
	if err != nil {
		return nil, about("the value", err)
	}
	text, err := p.decode(ctx, p.Format, value)
	if err != nil && ctx.Err() == nil {
		return nil, about("the value", p.explain(value, err))
	}
	return text, err
}

// decode reads JSON or Avro. Its complaints lack their subject.
func (p *Pipeline) decode(ctx context.Context, format config.Word, data []byte) (text []byte, err error) {
	if text = data; format == config.Avro {
		err = p.outages.Wait(ctx, p.RegistryName(), outage.Patience{}, func() error {
			text, err = p.Registry.Decode(ctx, data)
			if _, is := errors.AsType[*indexing.Fault](err); is {
				return outage.Final(err)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return rawjson.Check(bytes.TrimSpace(text))
}

// explain adds the setting that a value which could not be read seems to call for.
func (p *Pipeline) explain(value []byte, complaint error) error {
	switch {
	case bytes.HasPrefix(value, []byte("\x1f\x8b")):
		return fmt.Errorf("%w; it looks like gzip, which needs %s", complaint, p.Variable("COMPRESSION"))
	case bytes.HasPrefix(value, []byte("\x28\xb5\x2f\xfd")):
		return fmt.Errorf("%w; it looks like zstd, which needs %s", complaint, p.Variable("COMPRESSION"))
	case bytes.HasPrefix(value, []byte{0, 0}) && p.Format != config.Avro:
		return fmt.Errorf("%w; it looks like Avro, which needs %s", complaint, p.Variable("FORMAT"))
	}
	return complaint
}

var (
	// A gzip.Reader holds 40 kB of tables, which is a hundred times the usual value.
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxValueBytes)) // The option is valid.
		return decoder
	})
)

func decompress(compression config.Word, value []byte) (plain []byte, err error) {
	switch compression {
	case config.Gzip:
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err = reader.Reset(bytes.NewReader(value)); err == nil {
			plain, err = io.ReadAll(io.LimitReader(reader, MaxValueBytes+1))
		}
	case config.Zstd:
		plain, err = zstdDecoder().DecodeAll(value, nil)
	default:
		plain = value
	}
	switch {
	case len(plain) > MaxValueBytes || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errTooLarge
	case err != nil:
		return nil, fmt.Errorf("cannot be decompressed: %w; COMPRESSION is that of each value, and not the producer's compression.type", err)
	}
	return plain, nil
}
