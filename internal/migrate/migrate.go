// Package migrate translates the variables of a Maestro v4 into this service's. What
// the file leaves out has the default of v4's image. It opens no file and no connection.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"indexer/internal/config"
)

type translation struct {
	v4 *spring
	output
	// songTopic and songDLQ are empty without Kafka.
	songTopic, songDLQ string
}

// Env returns a .env file, whose comments say what was not carried over. The
// error lists what has to be mended before the service starts with it.
func Env(vars config.Variables) (string, error) {
	t := &translation{v4: newSpring(vars), output: output{vars: config.Variables{}}}
	numbers := slices.DeleteFunc(t.v4.numbers("maestro.repositories"), func(n int) bool { return t.v4.text(repositoryProperty(n, "url")) == "" })
	if len(numbers) == 0 {
		return "", errors.New("the file has no MAESTRO_REPOSITORIES_0_URL, so it is not Maestro v4's; a v5 .env works as it is")
	}
	t.say("Translated from Maestro v4. Read the comments, and then run: indexer check")
	t.service()
	t.engine()
	t.kafka()
	t.repositories(numbers)
	t.exclusions()
	t.slack()
	t.leftovers()

	for _, name := range t.unwritable {
		t.v4.problem("%s has a value that no .env file can hold; give it as a real variable", name)
	}
	_, _, err := config.Load(t.vars)
	refused, _ := errors.AsType[config.Problems](err)
	for _, note := range refused {
		t.v4.problem("%s", note)
	}
	if len(t.v4.problems) > 0 {
		return t.text.String(), fmt.Errorf("the result needs mending:\n  %s", strings.Join(t.v4.problems, "\n  "))
	}
	return t.text.String(), nil
}

func (t *translation) service() {
	t.section("Service")
	t.set("SERVER_PORT", cmp.Or(t.v4.text("server.port"), "11235"))
	t.set("SERVER_HOST", t.v4.text("server.address"))
	level := strings.ToLower(t.v4.text("logging.level.root"))
	t.set("LOGGING_LEVEL", strings.Replace(level, "off", "fatal", 1))
}

func (t *translation) engine() {
	const client, ours = "maestro.elasticsearch.client.", "ELASTICSEARCH_CLIENT_"
	t.section("Elasticsearch")
	nodes := t.v4.list("maestro.elasticsearch.clusterNodes")
	if len(nodes) == 0 {
		nodes = []string{"http://localhost:9200"}
	}
	prefix := strings.Trim(t.v4.text("maestro.elasticsearch.pathPrefix"), "/")
	for i, node := range nodes {
		if !strings.Contains(node, "://") {
			node = "http://" + node
		}
		nodes[i] = strings.TrimRight(strings.TrimRight(node, "/")+"/"+prefix, "/")
	}
	t.set("ELASTICSEARCH_NODES", strings.Join(nodes, ","))
	user, password := t.v4.text(client+"basicAuth.user"), t.v4.secret(client+"basicAuth.password")
	if t.v4.flag(client+"basicAuth.enabled", false) {
		t.set(ours+"BASICAUTH_ENABLED", "true")
		t.set(ours+"BASICAUTH_USER", user)
		t.set(ours+"BASICAUTH_PASSWORD", password)
	}
	t.set(ours+"DOCS_PER_BULK_REQ_MAX", t.v4.text(client+"docsPerBulkReqMax"))
	// Our one time-out covers the whole request, as v4's socket time-out nearly does.
	t.set(ours+"CONNECTION_TIMEOUT", t.v4.text(client+"socketTimeout"))
	t.set(ours+"RETRY_MAX_ATTEMPTS", t.v4.text(client+"retry.maxAttempts"))
	t.set(ours+"RETRY_WAIT_DURATION_MILLIS", t.v4.text(client+"retry.waitDurationMillis"))
	// v4's manual spells the second.
	trusting := t.v4.flag(client+"trustSelfSignedCert", t.v4.flag(client+"trustSelfSignCert", true))
	if trusting && slices.ContainsFunc(nodes, func(node string) bool { return strings.HasPrefix(strings.ToLower(node), "https") }) {
		t.say("v4 trusted any self-signed certificate. If the engine has one, name it here, or else set ..._TLS_SKIP_VERIFY=true.\n"+
			"MAESTRO_%sTLS_CA_FILE=certs/engine.pem", ours)
	}
}

const offsetSteps = `v4 has two consumer groups, and this service one. It takes over %[2]s, and with it the place in the Song topic.
Stop v4. Then, before the first start, copy the request topic's offsets, or every old request and removal is run again:
  kafka-consumer-groups.sh --bootstrap-server %[1]s --group %[3]s --topic %[4]s --reset-offsets --to-current --export --dry-run > offsets.csv
  kafka-consumer-groups.sh --bootstrap-server %[1]s --group %[2]s --reset-offsets --from-file offsets.csv --execute
To roll back, stop this service, and run the same with the two groups exchanged.`

func (t *translation) kafka() {
	const stream = "spring.cloud.stream."
	t.section("Kafka")
	brokers := t.v4.list(stream + "kafka.binder.brokers")
	if len(brokers) == 0 {
		brokers = t.v4.list("spring.kafka.bootstrapServers")
	}
	if len(brokers) == 0 {
		t.say("The file names no broker, so Kafka is off. If v4 used its default, add SPRING_CLOUD_STREAM_KAFKA_BINDER_BROKERS=localhost:29092 and translate again.")
		return
	}
	if t.v4.flag("maestro.disableEventIndexing", false) {
		t.say("Kafka is off, as v4's event indexing was.")
		return
	}
	for i, broker := range brokers {
		if !strings.Contains(broker, ":") {
			brokers[i] += ":" + cmp.Or(t.v4.text(stream+"kafka.binder.defaultBrokerPort"), "9092")
		}
	}
	binding := func(name, topic, group, dlq string) (string, string, string) {
		return cmp.Or(t.v4.text(stream+"bindings."+name+".destination"), topic), cmp.Or(t.v4.text(stream+"bindings."+name+".group"), group),
			cmp.Or(t.v4.text(stream+"kafka.bindings."+name+".consumer.dlqName"), dlq)
	}
	songTopic, songGroup, songDLQ := binding("songInput", "song-analysis", "songConsumerGrp", "maestro_song_analysis_dlq")
	requests, requestGroup, requestDLQ := binding("input", "maestro_index_requests", "requestsConsumerGrp", "maestro_index_requests_dlq")
	t.songTopic, t.songDLQ = songTopic, songDLQ
	if songGroup == requestGroup {
		t.say("This service takes over v4's consumer group, with its offsets. Stop v4 first.")
	} else {
		t.say(offsetSteps, brokers[0], songGroup, requestGroup, requests)
	}
	t.set("KAFKA_BROKERS", strings.Join(brokers, ","))
	t.set("KAFKA_GROUP_ID", songGroup)
	t.set("KAFKA_INDEX_REQUEST_TOPIC", requests)
	t.set("KAFKA_INDEX_REQUEST_DLQ", requestDLQ)
}

// An index is one of the two that each repository of v4's feeds.
type index struct{ mode, name, alias string }

func (t *translation) indices() (enabled []index) {
	for _, i := range []index{{"file", "overture-quickstart-index", "file_centric"}, {"analysis", "analysis_centric_1.0", "analysis_centric"}} {
		p := "maestro.elasticsearch.indexes." + i.mode + "Centric."
		if i.name, i.alias = cmp.Or(t.v4.text(p+"name"), i.name), cmp.Or(t.v4.text(p+"alias"), i.alias); i.alias == i.name {
			i.alias = ""
		}
		if t.v4.flag(p+"enabled", i.mode == "file") {
			enabled = append(enabled, i)
		}
	}
	if len(enabled) == 0 {
		t.v4.problem("both of v4's indices are disabled, so there is nothing to index")
	}
	return enabled
}

func repositoryProperty(n int, field string) string {
	return fmt.Sprintf("maestro.repositories.%d.%s", n, field)
}

func (t *translation) repositories(numbers []int) {
	indices := t.indices()
	for place, number := range numbers {
		for i, index := range indices {
			t.repository(number, fmt.Sprintf("REPOSITORIES_%d_", place*len(indices)+i), index, i > 0)
		}
	}
	if len(numbers) > 1 {
		t.say("\nv4 merged the \"repositories\" of a file or analysis that several Song servers hold. This service does not:\n" +
			"the document names the server that wrote last, and a withdrawal on any of them removes it until the next reindex.")
	}
}

func (t *translation) repository(number int, prefix string, index index, second bool) {
	field := func(name string) string { return t.v4.text(repositoryProperty(number, name)) }
	set := func(name, value string) { t.set(prefix+name, value) }
	seconds := func(property string) string {
		if text := t.v4.text(property); text != "" {
			return text + "s"
		}
		return ""
	}
	code := field("code")
	t.section(fmt.Sprintf("Song %s, %s index", strconv.Quote(code), index.mode))
	set("TYPE", "SONG")
	if second {
		set("CODE", code+"-analyses")
		set("SONG_V4_CODE", code)
	} else {
		set("CODE", code)
	}
	set("NAME", cmp.Or(field("name"), code))
	set("BASE_URL", field("url"))
	set("INDEX_NAME", index.name)
	set("INDEX_ALIAS", index.alias)
	t.say("An index that exists keeps its mapping. For a new one:\nMAESTRO_%sINDEX_MAPPING_FILE=mappings/song-%s-v4.json", prefix, index.mode)
	set("SONG_INDEXING_MODE", index.mode)
	set("SONG_DOCUMENT_FORMAT", "v4")
	set("SONG_ORGANIZATION", field("organization"))
	set("SONG_COUNTRY", field("country"))
	field("storageType") // Its only value is S3, which the v4 format writes.
	set("SONG_INDEXABLE_STUDY_STATES", t.v4.text("maestro.song.indexableStudyStatesCsv"))
	set("PAGINATION_SIZE", cmp.Or(t.v4.text("maestro.song.pageLimit"), "25"))
	set("PAGE_TIMEOUT", seconds("maestro.song.timeoutSec.study"))
	set("RECORD_TIMEOUT", seconds("maestro.song.timeoutSec.analysis"))
	if t.songTopic != "" {
		set("SONG_SERVER_ID", code)
		set("KAFKA_DOCUMENT_UPDATE_TOPIC", t.songTopic)
		set("KAFKA_DOCUMENT_UPDATE_DLQ", t.songDLQ)
	}
}

func (t *translation) exclusions() {
	rules := map[string]config.IDs{}
	for _, name := range slices.Sorted(maps.Keys(t.v4.vars)) {
		if rule := config.ExclusionVariable(name); rule != "" {
			rules[rule] = append(rules[rule], t.v4.list(name)...)
		}
	}
	if len(rules) == 0 {
		return
	}
	t.section("Exclusion rules")
	t.say("Unlike in v4, these also apply to Kafka events, and at start they remove what is already indexed.")
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		t.set(strings.TrimPrefix(rule, "MAESTRO_"), strings.Join(slices.Compact(slices.Sorted(slices.Values(rules[rule]))), ","))
	}
}

func (t *translation) slack() {
	const p = "maestro.notifications.slack."
	address, channel, username := t.v4.text(p+"url"), t.v4.text(p+"channel"), t.v4.text(p+"username")
	if t.v4.flag(p+"enabled", false) {
		t.section("Slack")
		t.set("NOTIFICATIONS_SLACK_ENABLED", "true")
		t.set("NOTIFICATIONS_SLACK_URL", address)
		t.set("NOTIFICATIONS_SLACK_CHANNEL", channel)
		t.set("NOTIFICATIONS_SLACK_USERNAME", username)
	}
}
