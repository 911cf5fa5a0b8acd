package migrate

import (
	"fmt"
	"strconv"
	"strings"

	"indexer/internal/config"
)

// An output is a .env file that is being written, and the variables that it holds.
type output struct {
	text strings.Builder
	vars config.Variables
	// unwritable names those whose value would be read back as another, however it is quoted.
	unwritable []string
}

func (o *output) section(title string) { fmt.Fprintf(&o.text, "\n# --- %s\n", title) }

// say writes a comment, which may have several lines.
func (o *output) say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		o.text.WriteString(strings.TrimRight("# "+line, " \r\n") + "\n")
	}
}

// set writes a variable, named without MAESTRO_, unless its value is empty. It adds quotes only
// where the value needs them, since docker --env-file would take them for a part of it.
func (o *output) set(name, value string) {
	if value == "" {
		return
	}
	name = "MAESTRO_" + name
	o.vars[name] = value
	for _, written := range []string{value, "'" + value + "'", strconv.Quote(value)} {
		line := name + "=" + written + "\n"
		if read, err := config.ParseDotenv(line); err == nil && read[name] == value {
			o.text.WriteString(line)
			return
		}
	}
	o.unwritable = append(o.unwritable, name)
}
