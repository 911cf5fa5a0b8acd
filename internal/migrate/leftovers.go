package migrate

import (
	"regexp"
	"slices"

	"indexer/internal/config"
)

// A remark explains the variables whose relaxed name matches. An urgent one stops the migration, since they guard something.
type remark struct {
	pattern *regexp.Regexp
	text    string
	urgent  bool
}

const settingsElsewhere = "gives v4 settings that are not translated, perhaps exclusion rules; write them as variables, and take this one out"

// javaProperty finds a setting among the options of a JVM.
var javaProperty = regexp.MustCompile(`(-D|--)(maestro|spring)\.`)

// remarks are tried in order, and the last matches any name.
var remarks = []remark{
	{regexp.MustCompile(`^SPRING(APPLICATIONJSON|CONFIG|CLOUDCONFIG|CLOUDVAULT)`), settingsElsewhere, true},
	{regexp.MustCompile(`EXCLUSION`), "is no rule that this service knows; the rules are MAESTRO_EXCLUSIONRULES_BYID_STUDYID, ANALYSIS, FILE, SAMPLE, SPECIMEN and DONOR", true},
	{regexp.MustCompile(`^MAESTROREPOSITORIES\d+(CODE|NAME)$`), "belongs to a repository that has no URL", true},
	{regexp.MustCompile(`^SPRING.*KAFKA.*(SSL|SASL|SECURITY|JAAS)`), "has to be set by hand, as MAESTRO_KAFKA_TLS_... or MAESTRO_KAFKA_SASL_...", true},
	{regexp.MustCompile(`^MAESTROFAILURELOG`), "failures go to the dead-letter topics, to GET /jobs and to the log", false},
	{regexp.MustCompile(`^MAESTROSONGMAXRETRIES$`), "a repository is retried for its RETRY_FOR, 20s by default", false},
	{regexp.MustCompile(`^MAESTROELASTICSEARCHCLIENTCONNECTIONTIMEOUT$`), "one time-out covers connecting and the whole request", false},
	{regexp.MustCompile(`^MAESTRONOTIFICATIONS`), "notifications have one fixed form", false},
	{regexp.MustCompile(`^MAESTRO(SERVICE(HOST|PORT)|PORT)`), "Kubernetes sets it; it is no setting", false},
	{regexp.MustCompile(`^MANAGEMENT`), "there is no Actuator; use /health, /ready and /metrics", false},
	{regexp.MustCompile(``), "no counterpart", false},
}

// leftovers names the variables that nothing has read. It leaves out their values, which may be secrets.
func (t *translation) leftovers() {
	if t.v4.flag("maestro.disableIndexing", false) {
		t.v4.problem("MAESTRO_DISABLEINDEXING is true, so v4 only served /convert; this service has no such mode, and would write")
	}
	t.section("Not carried over")
	t.say("POST /convert does not exist, and the \"repositories\" of one file are not merged across Song servers.")
	for _, name := range t.v4.unread() {
		r := remarks[slices.IndexFunc(remarks, func(r remark) bool { return r.pattern.MatchString(config.Relaxed(name)) })]
		if javaProperty.MatchString(t.v4.vars[name]) {
			r = remark{text: settingsElsewhere, urgent: true}
		}
		if t.say("%s: %s", name, r.text); r.urgent {
			t.v4.problem("%s %s", name, r.text)
		}
	}
}
