package config

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// defaultGroup serves configurations from before Maestro had a variable for the group.
const defaultGroup = "maestro"

// rename reads an older spelling as the current one, and reports whether its value was taken.
func (l *loader) rename(old, current string) bool {
	value, set := l.vars[old]
	if !set {
		return false
	}
	l.known[old] = true
	if l.given(current) {
		l.warn(old, "is an older spelling of %s, which is set too and wins", current)
		return false
	}
	l.warn(old, "is an older spelling; write %s", current)
	l.vars[current], l.writtenAs[current] = value, old
	return l.given(current)
}

func (l *loader) renameOldGlobals() {
	const brokers, group, enabled = "MAESTRO_KAFKA_BROKERS", "MAESTRO_KAFKA_GROUP_ID", "MAESTRO_KAFKA_ENABLED"
	l.rename("MAESTRO_LOGGING_LEVEL_ROOT", "MAESTRO_LOGGING_LEVEL")

	on := Flag(true)
	if l.given(enabled) {
		l.known[enabled] = true
		l.warn(enabled, "is an older setting, which governs only MAESTRO_KAFKA_SERVERS; Kafka is on whenever %s is set", brokers)
		if err := on.Decode(strings.TrimSpace(l.vars[enabled])); err != nil {
			l.problem(enabled, "%v", err)
		}
	}
	for _, old := range []string{"MAESTRO_KAFKA_SERVER", "MAESTRO_KAFKA_SERVERS"} {
		l.known[old] = true
		if bool(on) && l.rename(old, brokers) && !l.given(group) {
			l.vars[group] = defaultGroup
			l.warn(group, "is not set; beside %s it is taken to be %q", old, defaultGroup)
		}
	}
}

func (l *loader) renameOldRepository(p string) {
	l.rename(p+"_KAFKA_ANALYSIS_MESSAGE_TOPIC", p+"_KAFKA_DOCUMENT_UPDATE_TOPIC")
	l.rename(p+"_KAFKA_ANALYSIS_MESSAGE_DLQ", p+"_KAFKA_DOCUMENT_UPDATE_DLQ")
	l.rename(p+"_LYRIC_VALIDATE_DATA_ONLY", p+"_LYRIC_VALID_DATA_ONLY")

	mode := p + "_SONG_INDEXING_MODE"
	if l.rename(p+"_SONG_ANALYSIS_CENTRIC_ENABLED", mode) {
		var centric Flag
		if err := centric.Decode(strings.TrimSpace(l.vars[mode])); err != nil {
			l.problem(mode, "%v", err)
		}
		l.vars[mode] = string(map[Flag]Word{true: AnalysisMode, false: FileMode}[centric])
	}
}

var listVariable = regexp.MustCompile(`^MAESTRO_([A-Z_]+)_(\d+)_`)

// retired explains the variables of other Maestro versions that have no effect.
var retired = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^MAESTRO_EXCLUSION_?RULES`), "it excludes nothing; the rules are " + exclusionPrefix + "STUDYID, ANALYSIS, FILE, SAMPLE, SPECIMEN and DONOR"},
	{regexp.MustCompile(`^MAESTRO_KAFKA_(SONG|LYRIC)_REQUEST_`), "use MAESTRO_KAFKA_INDEX_REQUEST_TOPIC and _DLQ"},
	{regexp.MustCompile(`^MAESTRO_KAFKA_(SONG|LYRIC|DYNAMIC)_`), "use MAESTRO_REPOSITORIES_<n>_KAFKA_DOCUMENT_UPDATE_TOPIC and _DLQ"},
	{regexp.MustCompile(`^MAESTRO_(SONG|LYRIC)_`), "repositories are configured by MAESTRO_REPOSITORIES_<n>_..."},
	{regexp.MustCompile(`^MAESTRO_ELASTICSEARCH_CLUSTER_?NODES`), "it is Maestro v4's name for MAESTRO_ELASTICSEARCH_NODES; indexer migrate-env translates a v4 .env"},
}

// warnOfUnread names every MAESTRO_ variable that has had no effect.
func (l *loader) warnOfUnread() {
	pastGap := map[list][]string{}
	for _, name := range slices.Sorted(maps.Keys(l.vars)) {
		if l.known[name] || !strings.HasPrefix(strings.ToUpper(name), prefix+"_") {
			continue
		}
		if s, past := l.pastTheEnd(name); past {
			pastGap[s] = append(pastGap[s], name)
		} else if strings.HasPrefix(strings.ToUpper(name), prefix+"_"+pipelines.name+"_") && l.given(name) {
			// A pipeline must not run without the transform that was meant to take something out of its records.
			l.problem(name, "is no setting of a pipeline%s", l.advice(name))
		} else {
			l.warn(name, "is unknown and ignored%s", l.advice(name))
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(pastGap), func(a, b list) int { return strings.Compare(a.name, b.name) }) {
		l.warn(s.prefix(l.lengths[s])+"_"+s.key,
			"is not set, which ends the list of %s; these are ignored: %s", s.noun, strings.Join(pastGap[s], ", "))
	}
}

// pastTheEnd reports whether a variable has a number that its list does not reach.
func (l *loader) pastTheEnd(name string) (list, bool) {
	match := listVariable.FindStringSubmatch(name)
	for s, length := range l.lengths {
		if match != nil && match[1] == s.name {
			n, err := strconv.Atoi(match[2])
			return s, err != nil || n >= length
		}
	}
	return list{}, false
}

func (l *loader) advice(name string) string {
	if upper := strings.ToUpper(name); l.known[upper] {
		return ": write " + upper
	}
	for _, r := range retired {
		if r.pattern.MatchString(name) {
			return ": " + r.advice
		}
	}
	return ""
}
