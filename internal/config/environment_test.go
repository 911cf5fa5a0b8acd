package config_test

import (
	"strings"
	"testing"

	"indexer/internal/config"
)

func dotenv(t *testing.T, path string) config.Variables {
	t.Helper()
	vars, err := config.Environment(path)
	if err != nil {
		t.Fatal(err)
	}
	return vars
}

func TestDotenvAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffSAMPLE=a b\r\n":                             "a b",
		"export SAMPLE = 'a # b' # note":                   "a # b",
		"SAMPLE=pa$5word${HOME}":                           "pa$5word${HOME}",
		`SAMPLE="pa$HOME"`:                                 "pa$HOME",
		`SAMPLE="\d+\.\s \"a\" \\d \$\n"`:                  "\\d+\\.\\s \"a\" \\d $\n",
		`SAMPLE='\d \\ \n \$'`:                             `\d \\ \n \$`,
		"SAMPLE=a#b # note":                                "a",
		"SAMPLE= # note\nOTHER=1":                          "",
		"SAMPLE=\nOTHER=1":                                 "",
		"\xff\xfeS\x00A\x00M\x00P\x00L\x00E\x00=\x00a\x00": "a",
	} {
		if got, set := dotenv(t, file(t, text))["SAMPLE"]; got != want || !set {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestABadLineIsNamedAndNotQuoted(t *testing.T) {
	for _, text := range []string{"A=1\n\nnot a setting!\nB=hunter2", "A=1\n# note\nB=\"hunter2\nC=3"} {
		if _, err := config.Environment(file(t, text)); err == nil || !strings.Contains(err.Error(), "line 3") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzAnyDotenvIsLoadedOrRefused(f *testing.F) {
	f.Add("MAESTRO_ELASTICSEARCH_NODES=http://e\nMAESTRO_SERVER_PORT=#\nMAESTRO_KAFKA_SERVER='a:1\x00'")
	f.Add("MAESTRO_ELASTICSEARCH_NODES=http://e\nMAESTRO_KAFKA_BROKERS=k:1\nMAESTRO_KAFKA_GROUP_ID=g")
	f.Fuzz(func(t *testing.T, text string) {
		vars, err := config.Environment(file(t, text))
		if err != nil || strings.Contains(text, "_FILE") {
			return
		}
		if cfg, _, err := config.Load(vars); err == nil && (len(cfg.Elasticsearch.Nodes) == 0 || cfg.Kafka.Enabled() != (cfg.Kafka.GroupID != "")) {
			t.Fatalf("%+v was accepted", cfg)
		}
	})
}
