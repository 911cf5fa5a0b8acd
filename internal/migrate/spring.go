package migrate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"indexer/internal/config"
)

// spring reads variables as Spring Boot binds them, and remembers which were asked for.
type spring struct {
	vars config.Variables
	// spellings holds the names that are in the file, by their relaxed form.
	spellings map[string][]string
	read      map[string]bool
	problems  []string
}

func newSpring(vars config.Variables) *spring {
	s := &spring{vars: vars, spellings: map[string][]string{}, read: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		s.spellings[config.Relaxed(name)] = append(s.spellings[config.Relaxed(name)], name)
	}
	return s
}

func (s *spring) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.problems, text) {
		s.problems = append(s.problems, text)
	}
}

// secret returns a property with its spaces, or "".
func (s *spring) secret(property string) string { return s.resolve(property, 0) }

func (s *spring) text(property string) string { return strings.TrimSpace(s.secret(property)) }

var placeholder = regexp.MustCompile(`\$\{([^:{}]+)(:[^{}]*)?}`)

// maxNesting ends placeholders that name each other.
const maxNesting = 4

func (s *spring) resolve(property string, depth int) string {
	names := s.spellings[config.Relaxed(property)]
	if len(names) == 0 {
		return ""
	}
	for _, name := range names {
		if s.read[name] = true; strings.TrimSpace(s.vars[name]) != strings.TrimSpace(s.vars[names[0]]) {
			s.problem("%s and %s spell one setting, but differ; keep one", names[0], name)
		}
	}
	return placeholder.ReplaceAllStringFunc(s.vars[names[0]], func(reference string) string {
		parts := placeholder.FindStringSubmatch(reference)
		if s.spellings[config.Relaxed(parts[1])] != nil && depth < maxNesting {
			return s.resolve(parts[1], depth+1)
		}
		if parts[2] == "" {
			s.problem("%s has a ${...} that the file does not define; write its value", names[0])
			return reference
		}
		return parts[2][1:]
	})
}

func (s *spring) flag(property string, otherwise bool) bool {
	value := config.Flag(otherwise)
	if text := s.text(property); text != "" {
		if err := value.Decode(text); err != nil {
			s.problem("%s %v", s.spellings[config.Relaxed(property)][0], err)
		}
	}
	return bool(value)
}

// numbers returns the positions of a list whose elements are written as PROPERTY_0, or as PROPERTY_0_FIELD.
func (s *spring) numbers(property string) (found []int) {
	element := regexp.MustCompile(`^` + config.Relaxed(property) + `(\d{1,6})(\D|$)`)
	for relaxed := range s.spellings {
		if match := element.FindStringSubmatch(relaxed); match != nil {
			n, _ := strconv.Atoi(match[1]) // It is a few digits.
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// list takes both ways to write one: with commas, and with a variable for each element.
func (s *spring) list(property string) []string {
	text := s.text(property)
	for _, n := range s.numbers(property) {
		text += "," + s.text(property+strconv.Itoa(n))
	}
	return config.ParseIDs(text)
}

func (s *spring) unread() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if !s.read[name] {
			names = append(names, name)
		}
	}
	return names
}
