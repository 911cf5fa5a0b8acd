package messaging

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// MaxMessageBytes is the largest value that is read. Kafka's own default is 1 MiB.
const MaxMessageBytes = 16 << 20

var errEnvelope = errors.New(`the message is a REST proxy envelope ("records" or "value"); publish the payload itself, or post the envelope to a REST proxy`)

// parse returns the JSON object that a message's value holds.
func parse(value []byte, limit int) (gjson.Result, error) {
	if len(value) > limit {
		return gjson.Result{}, fmt.Errorf("the message has %d bytes, and the limit is %d", len(value), limit)
	}
	text, err := rawjson.Check(value)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("the message %w", err)
	}
	object := rawjson.Parse(text)
	if err := rawjson.WantObject(object); err != nil {
		return object, fmt.Errorf("the message %w", err)
	}
	return object, nil
}

// explained replaces the complaint about a message with the likelier cause, if it is an envelope.
func explained(object gjson.Result, complaint error) error {
	var records, value gjson.Result
	rawjson.Pick(object, rawjson.Field{Name: "records", Value: &records}, rawjson.Field{Name: "value", Value: &value})
	if records.Get("0.value").Exists() || value.IsObject() {
		return errEnvelope
	}
	return complaint
}
