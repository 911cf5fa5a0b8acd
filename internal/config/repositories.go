package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

func (l *loader) validateRepository(p string, repo *Repository) {
	l.require(p+"_CODE", repo.Code)
	l.require(p+"_NAME", repo.Name)
	l.require(p+"_INDEX_NAME", repo.IndexName)
	l.oneOf(p+"_TYPE", repo.Type, Song, Lyric)
	l.positive(p+"_RECORD_TIMEOUT", int64(repo.RecordTimeout.Duration))
	l.positive(p+"_PAGE_TIMEOUT", int64(repo.PageTimeout.Duration))
	if every := repo.ReconcileEvery.Duration; every != 0 && every < time.Second {
		l.problem(p+"_RECONCILE_EVERY", "must be at least 1s, or 0s for never")
	}
	if err := CheckIndexName(repo.IndexName); err != nil {
		l.problem(p+"_INDEX_NAME", "%v", err)
	}
	if repo.BaseURL.Base().User != nil {
		l.problem(p+"_BASE_URL", "must not hold a login, since file documents repeat it; use %s_AUTH_TOKEN", p)
	}
	repo.IndexDefinition = l.indexDefinition(p, repo.IndexMappingFile)

	switch repo.Type {
	case Song:
		l.oneOf(p+"_SONG_INDEXING_MODE", repo.Song.IndexingMode, FileMode, AnalysisMode)
		l.oneOf(p+"_SONG_DOCUMENT_FORMAT", repo.Song.DocumentFormat, FormatV5, FormatV4)
		states := p + "_SONG_INDEXABLE_STUDY_STATES"
		if len(repo.Song.IndexableStudyStates) == 0 {
			l.problem(states, "must name a state")
		}
		for _, state := range repo.Song.IndexableStudyStates {
			l.oneOf(states, state, SongStates...)
		}
	case Lyric:
		l.require(p+"_LYRIC_CATEGORY_ID", repo.Lyric.CategoryID)
		if repo.Lyric.View != "" {
			l.oneOf(p+"_LYRIC_VIEW", repo.Lyric.View, FlatView, CompoundView)
		} else if repo.Kafka.DocumentUpdateTopic != "" {
			l.warn(p+"_LYRIC_VIEW", "is not set, so as in Maestro events are indexed flat and fetches compound, "+
				"and a deleted child stays inside its parent's document until the next reindex; set it to flat or compound")
		}
		if validOnly := p + "_LYRIC_VALID_DATA_ONLY"; !repo.Lyric.ValidDataOnly {
			text := "is false, so invalid records are indexed too; Maestro reads this value as true"
			if !l.given(validOnly) {
				text = "is empty, which means false, so invalid records are indexed too"
			}
			l.warn(validOnly, "%s", text)
		}
	}
}

// validateAlias refuses a name that something writes to, since a write needs one index behind its name.
func (l *loader) validateAlias(p, alias string, cfg *Config) {
	written := slices.ContainsFunc(cfg.Repositories, func(r Repository) bool { return r.IndexName == alias })
	if err := CheckIndexName(alias); err != nil {
		l.problem(p+"_INDEX_ALIAS", "%v", err)
	} else if alias != "" && written || alias == cfg.LedgerIndex() || alias == cfg.JobsIndex() {
		l.problem(p+"_INDEX_ALIAS", "is %q, which the service writes to as an index; an alias needs a name of its own", alias)
	}
}

func (l *loader) validateV4Code(p string, repo *Repository, all []Repository) {
	if repo.Type != Song {
		repo.Song.V4Code = ""
		return
	}
	repo.Song.V4Code = cmp.Or(repo.Song.V4Code, repo.Code)
	if !slices.ContainsFunc(all, func(r Repository) bool { return r.Type == Song && r.Code == repo.Song.V4Code }) {
		l.problem(p+"_SONG_V4_CODE", "is %q, which is the CODE of no Song repository", repo.Song.V4Code)
	}
}

// CheckIndexName says why the engines would refuse a name.
func CheckIndexName(name string) error {
	switch {
	case name != strings.ToLower(name):
		return errors.New("must be lower case")
	case strings.ContainsAny(name, `<>"\/,?*|#: `) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return errors.New(`must hold none of < > " \ / , ? * | # : and no space`)
	case strings.IndexAny(name, "-_+") == 0 || name == "." || name == "..":
		return errors.New("must not be . or .., nor start with - _ or +")
	case len(name) > 255:
		return errors.New("must be at most 255 bytes")
	}
	return nil
}

func (l *loader) indexDefinition(p, path string) []byte {
	if path == "" {
		return nil
	}
	definition, err := readIndexDefinition(path)
	if err != nil {
		l.problem(p+"_INDEX_MAPPING_FILE", "%v", err)
	}
	return definition
}

// readIndexDefinition returns the body of a request that creates the index.
// The file holds that body, or only its mappings.
func readIndexDefinition(path string) ([]byte, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	var parts map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &parts); err != nil {
		return nil, fmt.Errorf("must hold a JSON object: %w", err)
	} else if parts == nil {
		return nil, errors.New("must hold a JSON object")
	}
	if parts["properties"] != nil {
		return []byte(`{"mappings":` + text + `}`), nil
	}
	for key := range parts {
		if key != "settings" && key != "mappings" && key != "aliases" {
			return nil, fmt.Errorf("may hold settings, mappings and aliases, but holds %q", key)
		}
	}
	return []byte(text), nil
}
