package config_test

import (
	"errors"
	"strings"
	"testing"

	"indexer/internal/config"
)

// piped is with for a service that has a pipeline, whose variables start with P_.
func piped(changes string) config.Variables {
	return with(strings.ReplaceAll(";"+kafka+"P_NAME=p;P_TOPIC=in;P_INDEX_NAME=out;"+changes, ";P_", ";PIPELINES_0_"))
}

// wantProblems checks that each change of a configuration has just its one problem.
func wantProblems(t *testing.T, base func(changes string) config.Variables, cases map[string]string) {
	for changes, want := range cases {
		t.Run(changes, func(t *testing.T) {
			_, _, err := config.Load(base(changes))
			problems, _ := errors.AsType[config.Problems](err)
			wantNotes(t, problems, want)
		})
	}
}

func TestAPipelinesDefaults(t *testing.T) {
	cfg, warnings := load(t, piped("P_ID= Field : a.B ;P_PARTITION_OFFSETS=0:120 , 1 : 95,"))
	wantNotes(t, warnings)
	p := cfg.Pipelines[0]
	wantPrinted(t, "true p-dlq g-p [k:9092]  EARLIEST 2000 NONE JSON INDEX INDEX FIELD a.B map[0:120 1:95]", p.Enabled, p.DLQ, p.Source.GroupID, p.Source.Brokers,
		p.Source.IndexRequestTopic, p.StartOffset, p.BatchSize, p.Compression, p.Format, p.Sink, p.Operation, p.ID.From(), p.ID.Path(), p.PartitionOffsets)
}

func TestWhatIsWrongWithAPipeline(t *testing.T) {
	const second, lab = "PIPELINES_1_NAME=q;PIPELINES_1_TOPIC=in;PIPELINES_1_INDEX_NAME=out;", "CONNECTIONS_0_NAME=lab;CONNECTIONS_0_BROKERS=l:1;"
	wantProblems(t, piped, map[string]string{
		"P_NAME=song":                              "PIPELINES_0_NAME repeats",
		"P_NAME=a/b":                               "PIPELINES_0_NAME letters",
		"P_TOPIC":                                  "PIPELINES_0_TOPIC required",
		"P_INDEX_NAME=files":                       "PIPELINES_0_INDEX_NAME belongs to a repository",
		"P_INDEX_NAME=indexer-pipelines":           "PIPELINES_0_INDEX_NAME the service itself",
		"P_GROUP_ID=g":                             "PIPELINES_0_GROUP_ID MAESTRO_KAFKA_GROUP_ID",
		second + "PIPELINES_1_GROUP_ID=g-p":        "PIPELINES_1_GROUP_ID MAESTRO_PIPELINES_0_GROUP_ID",
		"P_DLQ=requests":                           "PIPELINES_0_DLQ consumes",
		lab + "P_CONNECTION=lab;P_DLQ=default-dlq": "PIPELINES_0_DLQ another connection",
		lab + "P_CONNECTION=Lab":                   "PIPELINES_0_CONNECTION they are: lab",
		lab + "CONNECTIONS_0_SASL_MECHANISM=plain;CONNECTIONS_0_SASL_USERNAME=u": "CONNECTIONS_0_SASL_PASSWORD required",
		"KAFKA_BROKERS;KAFKA_GROUP_ID":                                           "PIPELINES_0_CONNECTION MAESTRO_KAFKA_BROKERS",
		lab + "KAFKA_BROKERS;KAFKA_GROUP_ID;P_CONNECTION=lab":                    "PIPELINES_0_GROUP_ID required",
		"P_ID=field:":                         "PIPELINES_0_ID field:a.b",
		"P_TOMBSTONES=delete":                 "PIPELINES_0_TOMBSTONES ID=key",
		"P_TOMBSTONES=ignore;P_TRANSFORM=arg": "PIPELINES_0_TOMBSTONES beside a transform",
		"P_PARTITION_OFFSETS=0:1,0:2":         "PIPELINES_0_PARTITION_OFFSETS twice",
		"P_PARTITION_OFFSETS=120":             "PIPELINES_0_PARTITION_OFFSETS 0:120",
		"P_BATCH_SIZE=0":                      "PIPELINES_0_BATCH_SIZE from 1",
		"P_FORMAT=avro":                       "PIPELINES_0_SCHEMA_REGISTRY_URL required",
		"P_METADATA_KEY_FORMAT=regex":         "PIPELINES_0_METADATA_KEY_PATTERN required",
		"P_METADATA_KEY_PATTERN=(":            "PIPELINES_0_METADATA_KEY_PATTERN regular expression",
		"P_SINK=kafka;P_SINK_TOPIC=in":        "PIPELINES_0_SINK_TOPIC own TOPIC",
		"P_SINK_PRODUCER_PROPERTIES=acks":     "PIPELINES_0_SINK_PRODUCER_PROPERTIES name=value",
		"P_TRANSFORMS=arg":                    "PIPELINES_0_TRANSFORMS no setting of a pipeline",
		"P_TRANSFORM=./redact.js":             "PIPELINES_0_TRANSFORM belongs in MAESTRO_PIPELINES_0_TRANSFORM_FILE",
		"P_TRANSFORM_TYPE=vrl":                "PIPELINES_0_TRANSFORM_TYPE VRL, which is not supported",
		"P_TRANSFORM_VRL=.a = 1":              "PIPELINES_0_TRANSFORM_VRL VRL, which is not supported",
		"P_TRANSFORM_FILE=remap.vrl":          "PIPELINES_0_TRANSFORM_FILE VRL, which is not supported",
		"P_SINK=Kinesis":                      "PIPELINES_0_SINK Kinesis, which is not supported",
		lab + "CONNECTIONS_0_TYPE=kinesis":    "CONNECTIONS_0_TYPE Kinesis, which is not supported",
	})
}

func TestAPipelineSettingWithoutEffectIsNamed(t *testing.T) {
	_, warnings := load(t, piped("P_TOPIC=kinesis;P_SINK_KEY=x;P_METADATA_KEY_FIELD=k;P_OPERATION=upsert;PIPELINES_2_NAME=late;CONNECTIONS_0_BROKERS=l:1"))
	wantNotes(t, warnings, "PIPELINES_0_SINK_KEY no effect", "PIPELINES_0_METADATA_KEY_FIELD METADATA_ENABLED", "PIPELINES_0_OPERATION an id of its own",
		"PIPELINES_1_NAME MAESTRO_PIPELINES_2_NAME", "CONNECTIONS_0_NAME ends the list of connections")
}
