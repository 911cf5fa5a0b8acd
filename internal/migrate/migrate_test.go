package migrate_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"indexer/internal/config"
	"indexer/internal/migrate"
)

// v4 returns the variables of one Song, and more that are written as NAME=value.
func v4(more ...string) config.Variables {
	vars := config.Variables{"MAESTRO_REPOSITORIES_0_URL": "http://song", "MAESTRO_REPOSITORIES_0_CODE": "a"}
	for _, pair := range more {
		name, value, _ := strings.Cut(pair, "=")
		vars[name] = value
	}
	return vars
}

// start translates, and loads the result from a file as the service would.
func start(t *testing.T, dir string, old config.Variables) (config.Config, string) {
	text, err := migrate.Env(old)
	if err != nil {
		t.Fatalf("%v", err)
	}
	path := filepath.Join(dir, ".env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
	vars, err := config.ReadDotenv(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	cfg, warnings, err := config.Load(vars)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%v %v in\n%s", err, warnings, text)
	}
	return cfg, text
}

func want(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAPodsEnvironment(t *testing.T) {
	old, err := config.ReadDotenv("../config/testdata/v4-kubernetes-pod.env")
	if err != nil {
		t.Fatal(err)
	}
	cfg, text := start(t, t.TempDir(), old)
	k, south := cfg.Kafka, cfg.Repositories[1]
	want(t, "[broker.example:9092] songConsumerGrp portal_index_requests maestro_index_requests_dlq", k.Brokers, k.GroupID, k.IndexRequestTopic, k.IndexRequestDLQ)
	want(t, "2 http://search-1.example:9200 portal true", len(cfg.Repositories), cfg.Elasticsearch.Nodes[1].Text, cfg.Elasticsearch.Client.Basicauth.User, cfg.Notifications.Slack.Enabled)
	want(t, "south reads_1.0 reads 50 {portal_analyses maestro_song_analysis_dlq} {FILE PUBLISHED North Institute AU V4 south south}",
		south.Code, south.IndexName, south.IndexAlias, south.PaginationSize, south.Kafka, south.Song)
	for _, said := range []string{"# MAESTRO_FAILURELOG_DIR: ", "# MAESTRO_SONG_MAX_RETRIES: ", "--group requestsConsumerGrp --topic portal_index_requests", "/convert", "not merged"} {
		if !strings.Contains(text, said) {
			t.Errorf("%q is not in\n%s", said, text)
		}
	}
}

func TestEverySpellingGivesTheSameFile(t *testing.T) {
	_, plain := start(t, t.TempDir(), v4("MAESTRO_ELASTICSEARCH_CLUSTERNODES=http://x:1,http://y:2", "MAESTRO_EXCLUSIONRULES_BYID_FILE=f,g"))
	for _, spelt := range [][]string{
		{"MAESTRO_ELASTICSEARCH_CLUSTER_NODES= http://x:1/ , y:2", "MAESTRO_EXCLUSION_RULES_BY_ID_FILES=f, g"},
		{"MAESTRO_ELASTICSEARCH_CLUSTERNODES_10=http://y:2", "MAESTRO_ELASTICSEARCH_CLUSTER_NODES_2_=http://x:1", "MAESTRO_EXCLUSIONRULES_BYID_FILE_0=f", "MAESTRO_EXCLUSIONRULES_BYID_FILES_1=g"},
		{"maestro.elasticsearch.clusterNodes=http://${host}:1,${OTHER:http://y:2}", "HOST=x", "maestro.exclusionRules.byId.file=f,g"},
	} {
		if _, text := start(t, t.TempDir(), v4(spelt...)); text != plain {
			t.Errorf("%q gives\n%s\nwant\n%s", spelt, text, plain)
		}
	}
}

func TestAFileAsDockerAndSpringReadIt(t *testing.T) {
	old, err := migrate.Read(`# a comment#1
maestro.repositories[0].url=http://song # another
export maestro.repositories[0].code="a"# a third
maestro.elasticsearch.client.basic-auth.enabled=true
MAESTRO_ELASTICSEARCH_CLIENT_BASICAUTH_USER=#u
MAESTRO_ELASTICSEARCH_CLIENT_BASICAUTH_PASSWORD=a-b##c#d
maestro.exclusion-rules.by-id.donor[0]=x
MAESTRO_EXCLUSIONRULES_BYID_DONOR=y
MAESTRO_EXCLUSIONRULES_BYID_DONOR=z`)
	if err != nil {
		t.Fatal(err)
	}
	cfg, _ := start(t, t.TempDir(), old)
	auth := cfg.Elasticsearch.Client.Basicauth
	want(t, "a http://song #u a-b##c#d [x y z]", cfg.Repositories[0].Code, cfg.Repositories[0].BaseURL.Text, auth.User, string(auth.Password), cfg.ExclusionRules.ByID.Donor)
}

func TestBothIndicesAnswerToTheOneCode(t *testing.T) {
	cfg, _ := start(t, t.TempDir(), v4("MAESTRO_ELASTICSEARCH_INDEXES_ANALYSISCENTRIC_ENABLED=TRUE", "MAESTRO_ELASTICSEARCH_PATHPREFIX=/es/",
		"MAESTRO_REPOSITORIES_7_URL=http://other", "MAESTRO_REPOSITORIES_7_CODE=b"))
	var got []string
	for _, r := range cfg.Repositories {
		got = append(got, r.Code+"/"+r.Song.V4Code+"/"+r.IndexAlias)
	}
	want(t, "[a/a/file_centric a-analyses/a/analysis_centric b/b/file_centric b-analyses/b/analysis_centric] http://localhost:9200/es false",
		got, cfg.Elasticsearch.Nodes[0].Text, cfg.Kafka.Enabled())
}

func TestWhatNeedsAPersonIsAnError(t *testing.T) {
	for pair, cause := range map[string]string{
		"MAESTRO_REPOSITORIES_0_URL=":                                          "not Maestro v4's",
		"MAESTRO_REPOSITORIES_0_URL=song":                                      "BASE_URL must be a URL",
		"maestro.repositories.0.code=b":                                        "differ",
		"MAESTRO_REPOSITORIES_0_NAME=${hunter2}":                               "MAESTRO_REPOSITORIES_0_NAME has a ${...}",
		"MAESTRO_REPOSITORIES_0_NAME=${MAESTRO_REPOSITORIES_0_NAME}":           "has a ${...}",
		"MAESTRO_REPOSITORIES_1_CODE=b":                                        "has no URL",
		"MAESTRO_EXCLUSIONRULES_BYID_PATIENT=hunter2":                          "no rule",
		"EXCLUSIONRULES_BYID_STUDYID=hunter2":                                  "no rule",
		`SPRING_APPLICATION_JSON={"maestro":"hunter2"}`:                        "not translated",
		"JAVA_TOOL_OPTIONS=-Xmx1g -Dmaestro.exclusionRules.byId.donor=hunter2": "not translated",
		"MAESTRO_DISABLEINDEXING=true":                                         "/convert",
		"MAESTRO_ELASTICSEARCH_INDEXES_FILECENTRIC_ENABLED=nope":               "true or false",
		"SPRING_KAFKA_PROPERTIES_SASL_JAAS_CONFIG=hunter2":                     "MAESTRO_KAFKA_SASL_",
	} {
		if _, err := migrate.Env(v4(pair)); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", pair, err, cause)
		}
	}
}

func TestAPasswordSurvivesOrIsRefused(t *testing.T) {
	const auth = "MAESTRO_ELASTICSEARCH_CLIENT_BASICAUTH_"
	dir, old := t.TempDir(), v4(auth+"ENABLED=true", auth+"USER=u")
	for seed := range 60 {
		password := rapid.StringOfN(rapid.RuneFrom([]rune(`an #'"\$=é`)), 1, 6, -1).Example(seed)
		vars := maps.Clone(old)
		vars[auth+"PASSWORD"] = password
		if _, err := migrate.Env(vars); err != nil && strings.Contains(password, `\`) && strings.Contains(err.Error(), "no .env file can hold") {
			continue
		}
		if cfg, text := start(t, dir, vars); string(cfg.Elasticsearch.Client.Basicauth.Password) != password {
			t.Fatalf("%q is read as %q from\n%s", password, string(cfg.Elasticsearch.Client.Basicauth.Password), text)
		}
	}
}
