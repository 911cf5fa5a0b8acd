package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/subosito/gotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Variables maps the names of environment variables to their values.
type Variables map[string]string

// Environment returns the process's variables, laid over those of a .env
// file. The file need not exist.
func Environment(dotenv string) (Variables, error) {
	vars, err := ReadDotenv(dotenv)
	if errors.Is(err, fs.ErrNotExist) {
		vars = Variables{}
	} else if err != nil {
		return nil, err
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		vars[name] = value
	}
	return vars, nil
}

// ReadDotenv returns the variables of a .env file.
func ReadDotenv(path string) (vars Variables, err error) {
	text, err := ReadText(path)
	if err == nil {
		vars, err = ParseDotenv(text)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return vars, nil
}

// Inherit takes over those of the named variables that the process has.
func (v Variables) Inherit(names ...string) {
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			v[name] = value
		}
	}
}

// ReadText reads a file as an editor saved it, with or without a byte order mark.
func ReadText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	return text, err
}

// gotenv would expand dollar signs, and inside double quotes drop any backslash. Maestro does
// neither, and pa$5word or \d+ has to stay as it is. So only the real escapes are shown to it.
var (
	hide   = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `\'`, `\n`, `\n`, `\r`, `\r`, `\$`, "\\\ue024", "$", "\ue024", `\`, "\ue05c")
	reveal = strings.NewReplacer("\ue024", "$", "\ue05c", `\`)
)

// ParseDotenv returns the variables of a .env file's text. Of two lines with one name
// the last wins, except that the lines of an exclusion rule add up.
func ParseDotenv(text string) (Variables, error) {
	numbered, repeats := numberRepeatedRules(text)
	vars, err := gotenv.Unmarshal(hide.Replace(numbered))
	if err != nil {
		// The library's message quotes the line, which may hold a secret.
		return nil, fmt.Errorf("line %d is not NAME=value, or leaves a quote open", firstBadLine(text))
	}
	for name, value := range vars {
		vars[name] = reveal.Replace(value)
	}
	for _, repeat := range repeats {
		vars[repeat.name] += "," + vars[repeat.standIn]
		delete(vars, repeat.standIn)
	}
	return Variables(vars), nil
}

// firstBadLine finds the line after the longest beginning that parses.
func firstBadLine(text string) int {
	lines := strings.SplitAfter(text, "\n")
	for n := len(lines) - 1; n > 0; n-- {
		if _, err := gotenv.Unmarshal(strings.Join(lines[:n], "")); err == nil {
			return n + 1
		}
	}
	return 1
}
