package clickhouse

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// This file writes values in RowBinary. As text, ClickHouse would round some numbers, wrap others, and clamp times.

var errMisfit = errors.New("the value does not fit")

// appendValues writes a field into a column. A single value is a list of one, and the reverse, as in the engines.
func (c *column) appendValues(row []byte, f *field) (_ []byte, err error) {
	if !c.array {
		if f.length > 1 {
			return row, errMisfit
		}
		return c.appendValue(row, f.values[0].Result)
	}
	row = binary.AppendUvarint(row, uint64(max(f.length, 1)))
	values := f.values
	for at := 0; at < max(f.length, 1) && err == nil; at++ {
		switch {
		case len(values) > 0 && values[0].at == at:
			row, err = c.appendValue(row, values[0].Result)
			values = values[1:]
		case c.nullable:
			row = append(row, 1)
		default:
			err = errMisfit
		}
	}
	return row, err
}

func (c *column) appendValue(row []byte, value gjson.Result) ([]byte, error) {
	if c.nullable {
		row = append(row, 0)
	}
	text := value.Raw
	if value.Type == gjson.String && c.fieldType != jsonText {
		text = value.Str
	}
	switch c.element {
	case stringType:
		if hasLoneSurrogate(value) && c.fieldType != jsonText {
			return row, errMisfit
		}
		if c.fieldType == ip {
			if _, err := netip.ParseAddr(text); err != nil {
				return row, errMisfit
			}
		}
		return appendString(row, text), nil
	case "Bool":
		switch text {
		case "false":
			return append(row, 0), nil
		case "true":
			return append(row, 1), nil
		}
	case floatType:
		n, err := exactFloat(text)
		return binary.LittleEndian.AppendUint64(row, math.Float64bits(n)), err
	}
	if width, signed, is := integerOf(c.element); is {
		n, err := exactInteger(text, width, signed)
		return binary.LittleEndian.AppendUint64(row, n)[:len(row)+width/8], err
	}
	if strings.HasPrefix(c.element, "DateTime") {
		return c.appendTime(row, text)
	}
	return row, errMisfit
}

// hasLoneSurrogate finds half a character, which unescaping has turned into a U+FFFD that the text did not have.
func hasLoneSurrogate(value gjson.Result) bool {
	const replacement = "\ufffd"
	return len(value.Raw) > len(value.Str)+len(`""`) && strings.Contains(value.Str, replacement) &&
		strings.Count(value.Str, replacement) > strings.Count(value.Raw, replacement)+strings.Count(strings.ToLower(value.Raw), `\ufffd`)
}

func appendString(row []byte, text string) []byte {
	return append(binary.AppendUvarint(row, uint64(len(text))), text...)
}

func integerOf(element string) (width int, signed, is bool) {
	digits, isInt := strings.CutPrefix(strings.TrimPrefix(element, "U"), "Int")
	if !isInt {
		return 0, false, false
	}
	width, _ = strconv.Atoi(digits)
	return width, element[0] != 'U', width > 0 && width <= 64
}

// number is JSON's, within the sizes that are quick to work with exactly.
var number = regexp.MustCompile(`^-?(0|[1-9]\d{0,400})(\.\d{1,400})?([eE][-+]?\d{1,3})?$`)

func rational(text string) (*big.Rat, bool) {
	if !number.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// exactInteger takes 5, "5" and 5.0, but not "05", which would come back as another text.
func exactInteger(text string, width int, signed bool) (uint64, error) {
	if digits := strings.TrimPrefix(text, "-"); len(digits) > 1 && digits[0] == '0' || strings.ContainsAny(text, ".eE+") {
		exact, ok := rational(text)
		if !ok || !exact.IsInt() {
			return 0, errMisfit
		}
		text = exact.Num().String()
	}
	if !signed {
		return strconv.ParseUint(text, 10, width)
	}
	n, err := strconv.ParseInt(text, 10, width)
	return uint64(n), err //nolint:gosec // These are its bits.
}

const maxExactInteger = 1 << 53

// exactFloat gives a fraction its nearest double, as every reader of JSON does. An integer has to be one exactly.
func exactFloat(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !gjson.Valid(text) {
		return 0, errMisfit
	}
	if n == 0 && len(text) > 3 || math.Abs(n) >= maxExactInteger && !strings.ContainsAny(text, ".eE") {
		if exact, ok := rational(text); !ok || exact.Cmp(new(big.Rat).SetFloat64(n)) != 0 {
			return 0, errMisfit
		}
	}
	return n, nil
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"}

// parseTime reads ISO 8601. A time without a zone is in UTC, as in the engines.
func parseTime(text string) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || len(text) > len(time.RFC3339Nano) || text[4] != '-' || text[7] != '-' {
		return time.Time{}, false
	}
	if len(text) == len(time.DateOnly) {
		at, err := time.Parse(time.DateOnly, text)
		return at, err == nil
	}
	text = strings.Replace(text, " ", "T", 1)
	// Go would drop a tenth digit of the second.
	if fraction := text[strings.IndexAny(text, ".,")+1:]; len(fraction)-len(strings.TrimLeft(fraction, "0123456789")) > 9 {
		return time.Time{}, false
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// The times that a DateTime64 holds at any precision.
var earliest, latest = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), time.Unix(0, math.MaxInt64)

func (c *column) timeOf(text string) (time.Time, bool) {
	if at, ok := parseTime(text); ok {
		return at, true
	}
	unit := epochUnits[c.fieldType]
	nanos, ok := rational(text)
	// The engines take four digits for a year.
	if unit == 0 || !ok || len(text) == len("2006") || !nanos.Mul(nanos, big.NewRat(int64(unit), 1)).IsInt() || !nanos.Num().IsInt64() {
		return time.Time{}, false
	}
	return time.Unix(0, nanos.Num().Int64()), true
}

func (c *column) appendTime(row []byte, text string) ([]byte, error) {
	at, ok := c.timeOf(text)
	tick := int64(time.Second)
	precision, wide := strings.CutPrefix(c.element, "DateTime64(")
	if wide {
		tick = int64(math.Pow10(int('9' - precision[0])))
	}
	switch ticks := at.UnixNano() / tick; {
	case !ok || at.Before(earliest) || at.After(latest) || at.UnixNano()%tick != 0:
	case wide:
		return binary.LittleEndian.AppendUint64(row, uint64(ticks)), nil //nolint:gosec // These are its bits.
	case ticks >= 0 && ticks <= math.MaxUint32:
		return binary.LittleEndian.AppendUint32(row, uint32(ticks)), nil
	}
	return row, errMisfit
}
