package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"indexer/internal/config"
)

var (
	// propertyName finds the names that only Spring takes, such as maestro.repositories[0].storage-type.
	propertyName = regexp.MustCompile(`(?im)^[ \t]*(export[ \t]+)?(maestro|spring)[\w.\[\]-]*`)
	// innerHash starts no comment for Docker, Compose or a shell, which is how v4 gets its variables.
	innerHash = regexp.MustCompile(`[^\s"'#]#+`)
)

const hashStandIn = "\ue023"

// Read returns the variables in the text of a v4 .env file, or in the output of env.
func Read(text string) (config.Variables, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty; a shell empties it if the output goes to the same file")
	}
	text = propertyName.ReplaceAllStringFunc(text, strings.NewReplacer("[", "_", "]", "_", "-", "_").Replace)
	text = innerHash.ReplaceAllStringFunc(text, strings.NewReplacer("#", hashStandIn).Replace)
	vars, err := config.ParseDotenv(text)
	if err != nil {
		return nil, fmt.Errorf("read the file: %w", err)
	}
	for name, value := range vars {
		vars[name] = strings.ReplaceAll(value, hashStandIn, "#")
	}
	return vars, nil
}
