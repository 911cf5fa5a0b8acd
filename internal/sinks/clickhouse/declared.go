package clickhouse

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxMappedFields leaves room for all of ECS.
const maxMappedFields = 20_000

var (
	mappingPart = regexp.MustCompile(`^(properties|dynamic(_templates|_date_formats)?|(date|numeric)_detection|runtime|derived|enabled|subobjects|_\w+)$`)
	// keptAsJSON matches the engines' types that have no like in ClickHouse.
	keptAsJSON = regexp.MustCompile(`^(flattened|flat_object|\w+_range|(geo_|xy_)?shape|(xy_)?point|\w+_vector|histogram|aggregate_metric_double|` +
		`join|percolator|rank_features?|completion|token_count|murmur3)$`)
	// isoFormat matches the date formats that mean the same as ISO 8601, for any text that is both.
	isoFormat = regexp.MustCompile(`^((strict_)?(date(_optional_time(_nanos)?|_time(_no_millis)?|_hour_minute(_second(_millis|_fraction)?)?)?|year_month_day)|iso8601|` +
		`[yu]{4}-MM-dd(( |'T')HH:mm(:ss(\.S+)?)?(Z+|X+|x+|'Z')?)?)$`)
)

// fieldsOf returns the types that a mapping gives. Its error is a *indexing.Fault.
func (s *Sink) fieldsOf(mapping gjson.Result) (map[string]fieldType, error) {
	if typed := mapping.Get("_doc"); typed.IsObject() {
		mapping = typed
	}
	for part := range mapping.Map() {
		if !mappingPart.MatchString(part) {
			return nil, misfit("the mapping has the unknown part %.100q; its fields belong under properties", part)
		}
	}
	fields := map[string]fieldType{}
	err := s.addFields(fields, mapping, "")
	if err == nil && len(fields) > maxMappedFields {
		err = misfit("the mapping has over %d fields", maxMappedFields)
	}
	return fields, err
}

func (s *Sink) addFields(fields map[string]fieldType, mapping gjson.Result, prefix string) error {
	for name, field := range mapping.Get("properties").Map() {
		switch name, t := prefix+name, field.Get("type").Str; {
		case !field.IsObject():
			return misfit(`field %.300q needs an object, such as {"type": "keyword"}`, name)
		case t == "alias":
		case field.Get("enabled").Raw == "false", keptAsJSON.MatchString(t):
			fields[name] = jsonText
		case t == "" || t == "object" || t == "nested" || t == "passthrough":
			if err := s.addFields(fields, field, name+"."); err != nil {
				return err
			}
		case columnTypes[fieldType(t)] == timeType:
			fields[name] = dateOf(field.Get("format").Str)
		case columnTypes[fieldType(t)] != "":
			fields[name] = fieldType(t)
		case s.overrides[name] == "":
			return misfit("field %.300q has the unknown type %.100q; correct it, or give the field an override", name, t)
		}
	}
	return nil
}

// dateOf keeps a date as its text if any of its formats is not read here, as that could give a text another meaning.
func dateOf(formats string) fieldType {
	if formats == "" {
		return date
	}
	t := dateText
	for format := range strings.SplitSeq(formats, "||") {
		epoch, numeric := map[string]fieldType{"epoch_millis": date, "epoch_second": dateSeconds}[strings.TrimSpace(format)]
		if numeric && t == dateText {
			t = epoch
		} else if !numeric && !isoFormat.MatchString(strings.TrimSpace(format)) {
			return "keyword"
		}
	}
	return t
}
