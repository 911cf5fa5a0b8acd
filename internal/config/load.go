package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kelseyhightower/envconfig"
)

const prefix = "MAESTRO"

// A list is a family of numbered variables. It ends at the first number that lacks its key.
type list struct{ name, key, noun string }

var (
	repositories = list{"REPOSITORIES", "BASE_URL", "repositories"}
	connections  = list{"CONNECTIONS", "NAME", "connections"}
	ingestRoutes = list{"INGEST_ROUTES", "INDEX", "routes"}
	pipelines    = list{"PIPELINES", "NAME", "pipelines"}
)

func (s list) prefix(n int) string { return fmt.Sprintf("%s_%s_%d", prefix, s.name, n) }

// loadList calls ready with each entry and its prefix, before the entry is read.
func loadList[T any](l *loader, s list, ready func(entry *T, prefix string)) (entries []T) {
	for n := 0; l.given(s.prefix(n) + "_" + s.key); n++ {
		var entry T
		ready(&entry, s.prefix(n))
		l.process(s.prefix(n), &entry)
		entries = append(entries, entry)
	}
	l.lengths[s] = len(entries)
	return entries
}

// A Note is something to say about one variable.
type Note struct {
	Variable string
	Text     string
}

func (n Note) String() string { return n.Variable + " " + n.Text }

// Problems is the error of a wrong configuration. It lists everything that is wrong.
type Problems []Note

func (p Problems) Error() string {
	var text strings.Builder
	text.WriteString("the configuration is wrong:")
	for _, note := range p {
		text.WriteString("\n  " + note.String())
	}
	return text.String()
}

// Load builds the configuration. The warnings are worth showing even with an
// error, since a misspelt name is often its cause.
func Load(vars Variables) (cfg Config, warnings []Note, err error) {
	l := newLoader(vars)
	l.renameOldGlobals()
	l.gatherExclusions()
	l.process(prefix, &cfg)
	cfg.Repositories = loadList(l, repositories, func(_ *Repository, prefix string) { l.renameOldRepository(prefix) })
	cfg.Connections = loadList(l, connections, func(*NamedConnection, string) {})
	cfg.Pipelines = loadList(l, pipelines, func(p *Pipeline, prefix string) { p.prefix = prefix })
	cfg.Ingest.Routes = loadList(l, ingestRoutes, func(r *IngestRoute, prefix string) { r.prefix = prefix })
	l.validate(&cfg)
	l.warnOfUnread()

	if len(l.problems) > 0 {
		return Config{}, l.warnings, l.problems
	}
	return cfg, l.warnings, nil
}

// LoadServer reads only where the service listens.
func LoadServer(vars Variables) (server Server, err error) {
	l := newLoader(Variables{"MAESTRO_SERVER_HOST": vars["MAESTRO_SERVER_HOST"], "MAESTRO_SERVER_PORT": vars["MAESTRO_SERVER_PORT"]})
	if l.process(prefix+"_SERVER", &server); len(l.problems) > 0 {
		return Server{}, l.problems
	}
	return server, nil
}

func newLoader(vars Variables) *loader {
	l := &loader{vars: Variables{}, known: map[string]bool{}, writtenAs: map[string]string{}, lengths: map[list]int{}}
	maps.Copy(l.vars, vars)
	return l
}

type loader struct {
	vars Variables
	// known holds the names that mean something, and writtenAs the old
	// spelling under which a variable was given.
	known     map[string]bool
	writtenAs map[string]string
	lengths   map[list]int
	problems  Problems
	warnings  []Note
}

func (l *loader) given(name string) bool { return strings.TrimSpace(l.vars[name]) != "" }

// problem keeps one per variable: a value that did not decode is not also missing.
func (l *loader) problem(name, format string, args ...any) {
	if old, ok := l.writtenAs[name]; ok {
		name = old
	}
	if !slices.ContainsFunc(l.problems, func(n Note) bool { return n.Variable == name }) {
		l.problems = append(l.problems, Note{name, fmt.Sprintf(format, args...)})
	}
}

func (l *loader) warn(name, format string, args ...any) {
	l.warnings = append(l.warnings, Note{name, fmt.Sprintf(format, args...)})
}

// A Setting describes one variable.
type Setting struct {
	Name    string
	Default string
	kind    string
}

// Settings lists every variable, with <n> for the number in a list.
func Settings() []Setting {
	all := settings(prefix, &Config{})
	for _, s := range slices.Concat(
		settings(repositories.prefix(0), &Repository{}), settings(connections.prefix(0), &NamedConnection{}), settings(pipelines.prefix(0), &Pipeline{}),
		settings(ingestRoutes.prefix(0), &IngestRoute{}),
	) {
		s.Name = strings.Replace(s.Name, "_0_", "_<n>_", 1)
		all = append(all, s)
	}
	return all
}

func settings(prefix string, spec any) []Setting {
	var table strings.Builder
	const row = `{{range .}}{{.Key}};{{usage_default .}};{{.Field.Type.Name}}{{"\n"}}{{end}}`
	if err := envconfig.Usagef(prefix, spec, &table, row); err != nil {
		panic(err) // The template and the structs are constants.
	}
	var list []Setting
	for line := range strings.Lines(table.String()) {
		cells := strings.Split(strings.TrimSpace(line), ";")
		list = append(list, Setting{Name: cells[0], Default: cells[1], kind: cells[2]})
	}
	return list
}

// processEnvironment guards the variables that process lends to envconfig.
var processEnvironment sync.Mutex

// process fills spec. envconfig reads only the process's environment and stops
// at its first error. So the tidied values stand there for the length of the
// call, and each bad one is noted and taken away until the rest decode.
func (l *loader) process(prefix string, spec any) {
	processEnvironment.Lock()
	defer processEnvironment.Unlock()
	for _, s := range settings(prefix, spec) {
		l.known[s.Name] = true
		before, was := os.LookupEnv(s.Name)
		defer l.setenv(s.Name, before, was)
		value := l.tidy(s)
		l.setenv(s.Name, value, value != "")
	}
	for {
		var bad *envconfig.ParseError
		if !errors.As(envconfig.Process(prefix, spec), &bad) {
			return
		}
		l.problem(bad.KeyName, "%v", bad.Err)
		l.setenv(bad.KeyName, "", false)
	}
}

func (l *loader) setenv(name, value string, set bool) {
	err := os.Unsetenv(name)
	if set {
		err = os.Setenv(name, value)
	}
	if err != nil {
		l.problem(name, "holds a character that no variable can")
	}
}

// tidy returns the value to decode, or nothing to leave the default in force.
func (l *loader) tidy(s Setting) string {
	value, set := l.vars[s.Name]
	switch {
	case s.kind == reflect.TypeFor[Secret]().Name():
		return l.secret(s.Name)
	case s.kind == reflect.TypeFor[Flag]().Name() && set && !l.given(s.Name):
		// In Maestro the empty string is the only way to say false.
		return "false"
	}
	return strings.TrimSpace(value)
}

// secret keeps the spaces of a secret, which may be part of it.
func (l *loader) secret(name string) string {
	fileName := name + "_FILE"
	l.known[fileName] = true
	if !l.given(fileName) {
		return l.vars[name]
	}
	if l.given(name) {
		l.problem(fileName, "and %s are both set; keep one", name)
	}
	text, err := ReadText(strings.TrimSpace(l.vars[fileName]))
	if err != nil {
		l.problem(fileName, "cannot be read: %v", err)
	}
	return strings.TrimRight(text, "\r\n")
}
