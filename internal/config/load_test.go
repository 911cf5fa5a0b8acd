package config_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"indexer/internal/config"
)

// minimal has a Song and a Lyric. Here and in with, names lack MAESTRO_, and a number stands for a repository.
var minimal = []string{
	"ELASTICSEARCH_NODES=http://engine:9200",
	"0_TYPE=SONG", "0_CODE=song", "0_NAME=Song", "0_BASE_URL=http://song", "0_INDEX_NAME=files", "0_SONG_INDEXING_MODE=file",
	"1_TYPE=LYRIC", "1_CODE=lyric", "1_NAME=Lyric", "1_BASE_URL=http://lyric", "1_INDEX_NAME=clinical", "1_LYRIC_CATEGORY_ID=1",
}

const kafka = "KAFKA_BROKERS=k:9092;KAFKA_GROUP_ID=g;KAFKA_INDEX_REQUEST_TOPIC=requests;"

func full(name string) string {
	if name[0] >= '0' && name[0] <= '9' {
		return "MAESTRO_REPOSITORIES_" + name
	}
	return "MAESTRO_" + name
}

// with returns the minimal variables, changed by NAME=value or by a bare NAME to unset, joined by semicolons.
func with(changes string) config.Variables {
	vars := config.Variables{}
	for _, change := range slices.Concat(minimal, strings.FieldsFunc(changes, func(r rune) bool { return r == ';' })) {
		if name, value, set := strings.Cut(change, "="); set {
			vars[full(name)] = value
		} else {
			delete(vars, full(name))
		}
	}
	return vars
}

func load(t *testing.T, vars config.Variables) (config.Config, []config.Note) {
	t.Helper()
	cfg, warnings, err := config.Load(vars)
	if err != nil {
		t.Fatal(err)
	}
	return cfg, warnings
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantNotes checks that there is one note for each "NAME text", and no other.
func wantNotes(t *testing.T, notes []config.Note, want ...string) {
	t.Helper()
	for _, w := range want {
		name, text, _ := strings.Cut(w, " ")
		if !slices.ContainsFunc(notes, func(n config.Note) bool { return n.Variable == full(name) && strings.Contains(n.Text, text) }) {
			t.Errorf("no note is like %q", w)
		}
	}
	if len(notes) != len(want) || t.Failed() {
		t.Errorf("the notes are %q, want %d", notes, len(want))
	}
}

func wantPrinted(t *testing.T, want string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMaestrosDefaults(t *testing.T) {
	cfg, warnings := load(t, with("SERVER_PORT=;KAFKA_BROKERS= ;KAFKA_GROUP_ID="))
	wantNotes(t, warnings)
	client, song, lyric := cfg.Elasticsearch.Client, cfg.Repositories[0], cfg.Repositories[1]
	wantPrinted(t, "11235 api-docs INFO 30s 5000 3 false default-dlq default-dlq PUBLISHED 0 true",
		cfg.Server.Port, cfg.OpenapiPath, cfg.LoggingLevel, client.ConnectionTimeout, client.DocsPerBulkReqMax, client.Retry.MaxAttempts,
		cfg.Kafka.Enabled(), cfg.Kafka.IndexRequestDLQ, song.Kafka.DocumentUpdateDLQ, song.Song.IndexableStudyStates, song.PaginationSize, lyric.Lyric.ValidDataOnly)
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	cfg, warnings := load(t, with(kafka+"KAFKA_BROKERS= a:1 , http://b:2/ ,;LOGGING_LEVEL=Warn;SERVER_PORT= 080 ;SERVER_REST_PROXY_ENABLED=Yes;"+
		"OPENAPI_PATH=/docs/;0_TYPE=song;0_SONG_INDEXING_MODE=Analysis;0_SONG_INDEXABLE_STUDY_STATES=published , Suppressed;"+
		"0_BASE_URL=HTTP://song/api/;1_BASE_URL=http://lyric/api;1_RETRY_FOR=1 M"))
	wantNotes(t, warnings)
	song, lyric := cfg.Repositories[0], cfg.Repositories[1]
	wantPrinted(t, "[a:1 b:2] WARN 80 true docs SONG ANALYSIS PUBLISHED,SUPPRESSED http://song/api http://lyric/api 1m0s",
		cfg.Kafka.Brokers, cfg.LoggingLevel, cfg.Server.Port, cfg.Server.RestProxyEnabled, cfg.OpenapiPath,
		song.Type, song.Song.IndexingMode, song.Song.IndexableStudyStates, song.BaseURL.Base(), lyric.BaseURL.Base(), lyric.RetryFor)
}

func TestOlderSpellings(t *testing.T) {
	cfg, warnings := load(t, with("KAFKA_SERVERS=http://k:9092;KAFKA_ENABLED=true;LOGGING_LEVEL_ROOT=DEBUG;"+
		"0_SONG_INDEXING_MODE;0_SONG_ANALYSIS_CENTRIC_ENABLED=false;0_KAFKA_ANALYSIS_MESSAGE_TOPIC=old;"+
		"0_KAFKA_ANALYSIS_MESSAGE_DLQ=old-dlq;0_KAFKA_DOCUMENT_UPDATE_DLQ=new-dlq;1_LYRIC_VALIDATE_DATA_ONLY=true"))
	wantNotes(t, warnings, "KAFKA_SERVERS write MAESTRO_KAFKA_BROKERS", "KAFKA_ENABLED older", `KAFKA_GROUP_ID "maestro"`, "LOGGING_LEVEL_ROOT older",
		"0_SONG_ANALYSIS_CENTRIC_ENABLED older", "0_KAFKA_ANALYSIS_MESSAGE_TOPIC older", "0_KAFKA_ANALYSIS_MESSAGE_DLQ wins", "1_LYRIC_VALIDATE_DATA_ONLY older")
	wantPrinted(t, "[k:9092] maestro DEBUG FILE {old new-dlq}",
		cfg.Kafka.Brokers, cfg.Kafka.GroupID, cfg.LoggingLevel, cfg.Repositories[0].Song.IndexingMode, cfg.Repositories[0].Kafka)

	cfg, _ = load(t, with("KAFKA_SERVERS=k:9092;KAFKA_ENABLED=false"))
	wantPrinted(t, "false", cfg.Kafka.Enabled())
}

func TestNoSpellingOfAnExclusionRuleIsLost(t *testing.T) {
	const rule = "EXCLUSIONRULES_BYID_"
	cfg, warnings := load(t, with(rule+`STUDYID= a ,B,;`+rule+`STUDY_ID_0=c;`+rule+`ANALYSIS=["d", 'e'];`+rule+"FILES=\u00a0f\u200b\r\n“g”;"+
		"exclusion_rules_by_id_samples_0=h;"+rule+"DONOR=i j;"+rule+"PATIENT=k"))
	wantNotes(t, warnings, rule+"STUDY_ID_0 added to", rule+"FILES added to", "exclusion_rules_by_id_samples_0 BYID_SAMPLE",
		rule+"DONOR one id", rule+"PATIENT excludes nothing")
	wantPrinted(t, `{["a" "B" "c"] ["d" "e"] ["f" "g"] ["h"] [] ["i j"]}`, fmt.Sprintf("%q", cfg.ExclusionRules.ByID))
}

func TestTheLinesOfARuleAddUp(t *testing.T) {
	const rule = "MAESTRO_EXCLUSIONRULES_BYID_DONOR"
	vars := dotenv(t, file(t, rule+"=a\r\nMAESTRO_OPENAPI_PATH=x\r\n# "+rule+"=no\r\nexport "+rule+" = 'b,c' # since May\r\nMAESTRO_OPENAPI_PATH=y\r\n"+rule+"=d\r\nEXCLUSIONRULES_BYID_FILE=f"))
	maps.Copy(vars, with(""))
	cfg, warnings := load(t, vars)
	wantPrinted(t, "[a b c d] y [EXCLUSIONRULES_BYID_FILE excludes nothing; write MAESTRO_EXCLUSIONRULES_BYID_FILE]", cfg.ExclusionRules.ByID.Donor, cfg.OpenapiPath, warnings)
}

func TestSlackWithoutAURLDoesNotStopTheService(t *testing.T) {
	for _, url := range []string{"", "hunter2"} {
		cfg, warnings := load(t, with("NOTIFICATIONS_SLACK_ENABLED=true;NOTIFICATIONS_SLACK_URL="+url))
		wantNotes(t, warnings, "NOTIFICATIONS_SLACK_URL no notification")
		wantPrinted(t, "false", cfg.Notifications.Slack.Enabled)
	}
}

func TestFalseMeansFalse(t *testing.T) {
	for _, value := range []string{"false", "FALSE", "0", ""} {
		cfg, warnings := load(t, with("1_LYRIC_VALID_DATA_ONLY="+value+";ELASTICSEARCH_CLIENT_BASICAUTH_USER=u;ELASTICSEARCH_CLIENT_BASICAUTH_ENABLED="+value))
		wantNotes(t, warnings, "1_LYRIC_VALID_DATA_ONLY invalid records are indexed", "ELASTICSEARCH_CLIENT_BASICAUTH_ENABLED not sent")
		wantPrinted(t, "false false", cfg.Repositories[1].Lyric.ValidDataOnly, cfg.Elasticsearch.Client.Basicauth.Enabled)
	}
}

func TestWhatHasNoEffectIsNamed(t *testing.T) {
	cfg, warnings := load(t, with("SERVER_port=1;0_PAGE_SIZE=5;3_BASE_URL=http://late;0_KAFKA_DOCUMENT_UPDATE_TOPIC=t"))
	wantNotes(t, warnings, "SERVER_port write MAESTRO_SERVER_PORT", "0_PAGE_SIZE unknown", "2_BASE_URL ignored: MAESTRO_REPOSITORIES_3_BASE_URL", "0_KAFKA_DOCUMENT_UPDATE_TOPIC not read")
	wantPrinted(t, "2", len(cfg.Repositories))
}

func TestEveryProblemIsListedByItsVariable(t *testing.T) {
	const client = "ELASTICSEARCH_CLIENT_"
	for changes, want := range map[string][]string{
		"KAFKA_BROKERS=k:9092":               {"KAFKA_GROUP_ID required"},
		"KAFKA_GROUP_ID=g":                   {"KAFKA_BROKERS required"},
		"KAFKA_SERVER=no-port":               {"KAFKA_SERVER host:port"},
		"1_CODE=song":                        {"1_CODE repeats"},
		"SERVER_REST_PROXY_ENABLED=1":        {"SERVER_REST_PROXY_ENABLED needs"},
		"OPENAPI_PATH=index/docs":            {"OPENAPI_PATH outside"},
		"0_BASE_URL=http://u:hunter2@song":   {"0_BASE_URL AUTH_TOKEN"},
		"ELASTICSEARCH_NODES=u:hunter2@host": {"ELASTICSEARCH_NODES http://"},

		"0_INDEX_NAME=Files;1_INDEX_NAME=indexer-jobs":                            {"0_INDEX_NAME lower case", "1_INDEX_NAME own indices"},
		"SERVER_PORT=tcp://h:1;LOGGING_LEVEL=loud;0_RETRY_FOR=20":                 {"SERVER_PORT whole number", "LOGGING_LEVEL loud", "0_RETRY_FOR unit"},
		"0_SONG_INDEXING_MODE;1_LYRIC_CATEGORY_ID;1_NAME":                         {"0_SONG_INDEXING_MODE FILE, ANALYSIS", "1_LYRIC_CATEGORY_ID required", "1_NAME required"},
		"0_SONG_INDEXABLE_STUDY_STATES=PUBLIC;1_TYPE=SCORE":                       {"0_SONG_INDEXABLE_STUDY_STATES PUBLIC", "1_TYPE SCORE"},
		"0_AUTH_TOKEN=hunter2;0_AUTH_TOKEN_FILE=x;1_AUTH_TOKEN_FILE=x":            {"0_AUTH_TOKEN_FILE both", "1_AUTH_TOKEN_FILE cannot be read"},
		client + "API_KEY=hunter2;" + client + "BASICAUTH_ENABLED=true":           {client + "API_KEY both"},
		client + "TLS_CA_FILE=" + file(t, "no") + ";" + client + "TLS_KEY_FILE=k": {client + "TLS_CA_FILE no PEM", client + "TLS_CERT_FILE required"},
		"0_INDEX_MAPPING_FILE=" + file(t, `{"mapping":{}}`):                       {`0_INDEX_MAPPING_FILE "mapping"`},

		"0_INDEX_ALIAS=clinical;1_INDEX_ALIAS=Upper":    {"0_INDEX_ALIAS name of its own", "1_INDEX_ALIAS lower case"},
		"0_SONG_DOCUMENT_FORMAT=4;0_SONG_V4_CODE=lyric": {"0_SONG_DOCUMENT_FORMAT V5, V4", "0_SONG_V4_CODE no Song"},

		kafka + "1_KAFKA_DOCUMENT_UPDATE_TOPIC=default-dlq": {"KAFKA_INDEX_REQUEST_DLQ consumes", "1_KAFKA_DOCUMENT_UPDATE_DLQ consumes"},
		kafka + "KAFKA_INDEX_REQUEST_TOPIC=a,b":             {"KAFKA_INDEX_REQUEST_TOPIC one topic"},
		kafka + "KAFKA_SASL_PASSWORD=hunter2":               {"KAFKA_SASL_MECHANISM required", "KAFKA_SASL_USERNAME required"},
		kafka + "KAFKA_SASL_MECHANISM=aws_msk_iam":          {"KAFKA_TLS_ENABLED must be true", "KAFKA_SASL_AWS_REGION required"},
	} {
		t.Run(want[0], func(t *testing.T) {
			_, _, err := config.Load(with(changes))
			problems, _ := errors.AsType[config.Problems](err)
			if wantNotes(t, problems, want...); strings.Contains(problems.Error(), "hunter2") {
				t.Errorf("a secret is in %q", problems)
			}
		})
	}
}

func TestASecretKeepsItsSpacesAndIsNotPrinted(t *testing.T) {
	cfg, _ := load(t, with("0_AUTH_TOKEN= a b ;1_AUTH_TOKEN_FILE="+file(t, "\ufeff c d \r\n")))
	wantPrinted(t, "a b | c d | [secret]", string(cfg.Repositories[0].AuthToken)+"|"+string(cfg.Repositories[1].AuthToken)+"|", cfg.Repositories[0].AuthToken)
}

func TestAMappingFileMayHoldOnlyTheMappings(t *testing.T) {
	cfg, _ := load(t, with("0_INDEX_MAPPING_FILE="+file(t, `{"properties":{}}`)))
	wantPrinted(t, `{"mappings":{"properties":{}}}`, string(cfg.Repositories[0].IndexDefinition))
}

func TestAnEarlyV5DeploymentStarts(t *testing.T) {
	cfg, warnings := load(t, dotenv(t, "testdata/v5-early-gap.env"))
	wantNotes(t, warnings, "FAILURELOG_ENABLED unknown", "FAILURELOG_DIR unknown", "DISABLEEVENTINDEXING unknown", "LOGGING_LEVEL_ROOT older", "2_BASE_URL REPOSITORIES_3_CODE")
	wantPrinted(t, "2 Lab assays 5s true", len(cfg.Repositories), cfg.Repositories[1].Name, cfg.Elasticsearch.Client.ConnectionTimeout, cfg.LoggingLevel.Level == slog.LevelDebug)
}

func TestAV4DeploymentIsToldWhatToRename(t *testing.T) {
	_, warnings, err := config.Load(dotenv(t, "testdata/v4-kubernetes-pod.env"))
	problems, _ := errors.AsType[config.Problems](err)
	if wantNotes(t, problems, "ELASTICSEARCH_NODES required"); !strings.Contains(fmt.Sprint(warnings), "v4's name for MAESTRO_ELASTICSEARCH_NODES") {
		t.Errorf("the warnings are %q", warnings)
	}
}
