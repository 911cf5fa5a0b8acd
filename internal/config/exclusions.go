package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Exclusions list the ids that keep a whole Song analysis out of every index.
type Exclusions struct {
	StudyID, Analysis, File, Sample, Specimen, Donor IDs
}

// IDs is a list of ids, which keep their letter case.
type IDs []string

// Decode implements envconfig.Decoder.
func (list *IDs) Decode(value string) error {
	*list = ParseIDs(value)
	return nil
}

// ParseIDs splits at commas and line breaks. It drops the brackets, quotes and invisible
// characters of a list that was copied from elsewhere, with which an id would silently match nothing.
func ParseIDs(value string) (list IDs) {
	for _, id := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		if id = strings.TrimFunc(id, isWrapping); id != "" {
			list = append(list, id)
		}
	}
	return list
}

func isWrapping(r rune) bool {
	return r == '[' || r == ']' || unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf)
}

const exclusionPrefix = "MAESTRO_EXCLUSIONRULES_BYID_"

var (
	exclusionSpelling = regexp.MustCompile(`^MAESTROEXCLUSIONRULESBYID(STUDY|ANALYSIS|FILE|SAMPLE|SPECIMEN|DONOR)(?:ID)?S?\d*$`)
	springSeparators  = regexp.MustCompile(`[_.\[\]-]`)
)

// Relaxed returns what all of Spring's spellings of a name have in common.
func Relaxed(name string) string {
	return strings.ToUpper(springSeparators.ReplaceAllString(name, ""))
}

// ExclusionVariable returns the variable of the exclusion rule that a name spells
// in any of Maestro v4's ways, or "". All spellings of a rule add up.
func ExclusionVariable(name string) string {
	match := exclusionSpelling.FindStringSubmatch(Relaxed(name))
	if match == nil {
		return ""
	}
	return exclusionPrefix + strings.Replace(match[1], "STUDY", "STUDYID", 1)
}

var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)`)

type repeatedRule struct{ name, standIn string }

// numberRepeatedRules renames each further line of a rule. Someone who appends one
// for the next withdrawal does not mean to bring back the last.
func numberRepeatedRules(dotenv string) (numbered string, repeats []repeatedRule) {
	seen := map[string]bool{}
	return assignment.ReplaceAllStringFunc(dotenv, func(start string) string {
		name := assignment.FindStringSubmatch(start)[1]
		if !seen[name] || ExclusionVariable(name) == "" {
			seen[name] = true
			return start
		}
		suffix := fmt.Sprintf(".repeat%d", len(repeats))
		repeats = append(repeats, repeatedRule{name, name + suffix})
		return start + suffix
	}), repeats
}

// gatherExclusions reads the other spellings too, since ignoring one would index what it excludes.
func (l *loader) gatherExclusions() {
	for _, name := range slices.Sorted(maps.Keys(l.vars)) {
		rule := ExclusionVariable(name)
		if meant := ExclusionVariable(prefix + name); meant != "" {
			l.warn(name, "excludes nothing; write %s", meant)
		}
		if rule == "" {
			continue
		}
		ids := ParseIDs(l.vars[name])
		if at := slices.IndexFunc(ids, func(id string) bool { return strings.Contains(id, ";") || strings.ContainsFunc(id, unicode.IsSpace) }); at >= 0 {
			l.warn(name, "has %q, which is read as one id; put commas between ids", ids[at])
		}
		if rule != name {
			l.known[name], l.vars[rule] = true, l.vars[rule]+","+l.vars[name]
			l.warn(name, "is an older spelling; its ids are added to %s", rule)
		}
	}
}
