package messaging

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/config"
)

// A property reads the value of one of Kafka's producer properties. Its error follows the property's name.
type property func(value string) error

// applyProperties refuses what it cannot honour, and what would lose messages or their order.
func applyProperties(c *sarama.Config, given config.Properties) error {
	// These defaults are those of Java's producer.
	retry, retryMax, reconnect, reconnectMax := 100*time.Millisecond, time.Second, 50*time.Millisecond, time.Second
	supported := map[string]property{
		"acks": oneOf(&c.Producer.RequiredAcks, map[string]sarama.RequiredAcks{"all": sarama.WaitForAll, "-1": sarama.WaitForAll, "1": sarama.WaitForLocal}),
		"compression.type": oneOf(&c.Producer.Compression, map[string]sarama.CompressionCodec{
			"none": sarama.CompressionNone, "gzip": sarama.CompressionGZIP, "snappy": sarama.CompressionSnappy, "lz4": sarama.CompressionLZ4, "zstd": sarama.CompressionZSTD,
		}),
		"enable.idempotence":                    oneOf(&c.Producer.Idempotent, map[string]bool{"true": true, "false": false}),
		"max.in.flight.requests.per.connection": oneOf(&c.Net.MaxOpenRequests, map[string]int{"1": 1}),
		"client.id":                             func(value string) error { c.ClientID = value; return nil },
		"batch.size":                            whole(&c.Producer.Flush.Bytes, 1),
		"linger.ms":                             whole(&c.Producer.Flush.Frequency, time.Millisecond),
		"max.request.size":                      whole(&c.Producer.MaxMessageBytes, 1),
		"metadata.max.age.ms":                   whole(&c.Metadata.RefreshFrequency, time.Millisecond),
		"request.timeout.ms":                    whole(&c.Producer.Timeout, time.Millisecond),
		"retries":                               whole(&c.Producer.Retry.Max, 1),
		"retry.backoff.ms":                      whole(&retry, time.Millisecond),
		"retry.backoff.max.ms":                  whole(&retryMax, time.Millisecond),
		"reconnect.backoff.ms":                  whole(&reconnect, time.Millisecond),
		"reconnect.backoff.max.ms":              whole(&reconnectMax, time.Millisecond),
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if supported[name] == nil {
			return fmt.Errorf("has %q, which is not supported; brokers and logins belong to the connection, and the properties are %s", name, namesIn(supported))
		}
		if err := supported[name](given[name]); err != nil {
			return fmt.Errorf("has %s=%s, which %w", name, given[name], err)
		}
	}
	c.Producer.Retry.BackoffFunc = sarama.NewExponentialBackoff(retry, retryMax)
	c.Metadata.Retry.BackoffFunc = sarama.NewExponentialBackoff(reconnect, reconnectMax)
	// sarama allocates for each retry, and Java's default is two billion. The pipeline itself never gives up.
	c.Producer.Retry.Max = min(c.Producer.Retry.Max, 100)
	c.Net.ReadTimeout = max(c.Net.ReadTimeout, c.Producer.Timeout+dialTimeout)
	if c.Producer.Flush.Frequency == 0 {
		// Without a linger sarama would hold a batch until it is full. Java's producer sends it at once.
		c.Producer.Flush.Bytes = 0
	}
	if err := c.Validate(); err != nil {
		return fmt.Errorf("do not go together: %w", err)
	}
	return nil
}

func namesIn[T any](values map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), ", ")
}

func oneOf[T any](into *T, values map[string]T) property {
	return func(value string) error {
		chosen, known := values[strings.ToLower(value)]
		if !known {
			return fmt.Errorf("is not supported; it takes %s", namesIn(values))
		}
		*into = chosen
		return nil
	}
}

func whole[T int | time.Duration](into *T, unit T) property {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return errors.New("is not a whole number")
		}
		*into = T(n) * unit
		return nil
	}
}
