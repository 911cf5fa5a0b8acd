package checkup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// sampleSize is how many documents of an index are looked at for their shape.
const sampleSize = 10_000

// An Engine is read, and never written. It is an *elastic.Client.
type Engine interface {
	Ping(ctx context.Context) error
	Describe(ctx context.Context, name string) (indexing.Description, error)
	Names(ctx context.Context, index string) ([]string, error)
	Rolls(ctx context.Context, index string) (bool, error)
	FindsQuickly(ctx context.Context, index string, layout indexing.Layout) (bool, error)
	Scan(ctx context.Context, index string, selection indexing.Selection, visit func([]indexing.Stored) error) error
	// Misfits returns the fields of a document that the mapping of an index has no place for.
	Misfits(ctx context.Context, index string, body []byte) ([]string, error)
	DefinitionMisfits(ctx context.Context, definition, body []byte) ([]string, error)
	DefinitionMaps(definition []byte, field string) bool
}

const privileges = "give the login read, write, create_index and view_index_metadata on "

func (s Subject) engine(ctx context.Context) []Finding {
	n := &notes{subject: "engine"}
	err := s.Engine.Ping(ctx)
	if err != nil {
		n.add(Failed, "check MAESTRO_ELASTICSEARCH_NODES, and the login and TLS settings under MAESTRO_ELASTICSEARCH_CLIENT_", "%v", err)
		return n.findings
	}
	n.add(OK, "", "answers")
	for _, name := range []string{s.Config.LedgerIndex(), s.Config.JobsIndex()} {
		n.subject = "index " + name
		if _, err := s.Engine.Describe(ctx, name); errors.Is(err, indexing.ErrForbidden) {
			n.add(Warning, privileges+s.Config.StateIndexPrefix+"*", "is forbidden, so late events can revive withdrawn records, and jobs end with their replica")
		} else if s.usable(ctx, n, name) {
			n.add(OK, "", "exists")
		}
	}
	if len(s.Pipelines) > 0 {
		n.subject = "index " + s.Config.PipelinesIndex()
		if _, err := s.Engine.Describe(ctx, s.Config.PipelinesIndex()); errors.Is(err, indexing.ErrForbidden) {
			n.add(Warning, privileges+s.Config.StateIndexPrefix+"*", "is forbidden, so no pipeline can be paused")
		}
	}
	checked := map[string]bool{}
	for number, cfg := range s.Config.Repositories {
		n.subject = "index " + cfg.IndexName
		if !checked[cfg.IndexName] && s.usable(ctx, n, cfg.IndexName) {
			s.shapes(ctx, n, cfg.IndexName)
		}
		checked[cfg.IndexName] = true
		if alias := cfg.IndexAlias; alias != "" && !checked[alias] {
			n.subject, checked[alias] = "alias "+alias, true
			s.alias(ctx, n, alias)
		}
		n.subject = "mapping of " + cfg.Code
		s.mapping(ctx, n, number)
	}
	for _, p := range s.Pipelines {
		if bool(p.Enabled) && p.Sink == config.IndexSink {
			s.outlet(ctx, n, p)
		}
	}
	return n.findings
}

// usable reports whether an index is there and takes writes, and else says why not.
func (s Subject) usable(ctx context.Context, n *notes, name string) bool {
	switch index, err := s.Engine.Describe(ctx, name); {
	case errors.Is(err, indexing.ErrForbidden):
		n.add(Failed, privileges+name, "is forbidden")
	case err != nil:
		n.add(Failed, "", "%v", err)
	case index.Name == "":
		n.add(OK, "", "does not exist yet; the service creates it")
	case index.Closed:
		n.add(Failed, "open it: POST /"+index.Name+"/_open", "is closed")
	case index.Blocked:
		n.add(Failed, `unless a rebuild is swapping, lift the block: PUT /`+index.Name+`/_settings {"index.blocks.write": null}`, "refuses writes")
	default:
		return true
	}
	return false
}

func (s Subject) alias(ctx context.Context, n *notes, alias string) {
	switch foreign, err := s.Repositories.Foreign(ctx, alias, s.Engine.Names); {
	case err != nil:
		n.add(Failed, "", "%v", err)
	case len(foreign) > 0:
		n.add(Warning, "take the alias off that index, unless another deployment keeps it",
			"also leads to an index that no repository keeps (%s), where withdrawn records stay searchable", strings.Join(foreign, ", "))
	default:
		n.add(OK, "", "leads to no other index than those of the repositories")
	}
}

// mapping tries the mapping, and the mapping file, on a document that the repository would have written.
func (s Subject) mapping(ctx context.Context, n *notes, number int) {
	repo := s.Repositories[s.Config.Repositories[number].Code]
	remap := "correct it in a file, name that in " + variable(number, "INDEX_MAPPING_FILE") + ", and run: indexer rebuild " + repo.Code
	if layout := repo.Source.Layout(); layout.Splits() {
		if quick, err := s.Engine.FindsQuickly(ctx, repo.Index.Name, layout); err != nil {
			n.add(Failed, remap, "%v", err)
		} else if !quick {
			n.add(Warning, remap, "%s is not mapped as a keyword, so each batch reads the whole index", layout.RecordField)
		}
	}
	record, _, _ := indexing.FirstRecord(ctx, repo.Source) // The repository's own check reports its failure.
	var sample []byte
	if record.State == indexing.Live && len(record.Documents) > 0 {
		sample = record.Documents[0].Body
	}
	report := func(fix string, misfits []string, err error) {
		switch {
		case err != nil:
			n.add(Failed, fix, "%v", err)
		case len(misfits) > 0:
			n.add(Failed, fix, "does not fit record %q: %s", record.ID, strings.Join(misfits[:min(len(misfits), 5)], "; "))
		case sample != nil:
			n.add(OK, "", "fits record %q", record.ID)
		}
	}
	misfits, err := s.Engine.Misfits(ctx, repo.Index.Name, sample)
	report(remap, misfits, err)
	if repo.Index.Definition != nil {
		n.subject = "mapping file of " + repo.Code
		misfits, err = s.Engine.DefinitionMisfits(ctx, repo.Index.Definition, sample)
		report("correct "+s.Config.Repositories[number].IndexMappingFile, misfits, err)
		layout := repo.Source.Layout()
		if field := cmp.Or(layout.RecordField, layout.OrganizationField); err == nil && !s.Engine.DefinitionMaps(repo.Index.Definition, field) {
			n.add(Warning, "check that it is for this repository's TYPE, SONG_INDEXING_MODE and SONG_DOCUMENT_FORMAT", "does not map %s, so that cannot be searched", field)
		}
	}
}

var errEnough = errors.New("the sample is complete")

// shapes looks for documents that none of the index's repositories would have written.
func (s Subject) shapes(ctx context.Context, n *notes, index string) {
	names, err := s.Engine.Names(ctx, index)
	sharing := s.Repositories.Named(append(names, index))
	var selection indexing.Selection
	for _, repo := range sharing {
		selection.Fields = append(selection.Fields, repo.Source.IdentityFields()...)
	}
	var foreign, copies []string
	seen := 0
	if err == nil {
		err = s.Engine.Scan(ctx, index, selection, func(page []indexing.Stored) error {
			for _, doc := range page {
				switch known, placed := recognise(sharing, doc.Document); {
				case !known:
					foreign = append(foreign, doc.ID)
				case !placed:
					copies = append(copies, doc.ID)
				}
			}
			if seen += len(page); seen >= sampleSize {
				return errEnough
			}
			return nil
		})
	}
	code := sharing[0].Code
	if len(foreign) > 0 {
		n.add(Warning, "check TYPE, SONG_INDEXING_MODE, SONG_DOCUMENT_FORMAT and INDEX_NAME; if the documents are not wanted, run: indexer index "+code+" --prune",
			"%d of %d sampled documents have a foreign shape, such as %q; they may be another Maestro version's, or another program's, and no event removes them",
			len(foreign), seen, foreign[0])
	}
	if len(copies) > 0 {
		n.add(Warning, "run: indexer index "+code, "%d of %d sampled documents are copies under another id than their record's, such as %q, and no event removes them",
			len(copies), seen, copies[0])
	}
	if err != nil && !errors.Is(err, errEnough) {
		n.add(Failed, privileges+index, "cannot be searched: %v", err)
	} else if len(foreign)+len(copies) == 0 {
		n.add(OK, "", "exists; documents sampled, all of a known shape: %d", seen)
	}
}

// recognise reports whether a repository knows a document's shape, and whether it would store it under that id.
func recognise(repositories []*indexing.Repository, doc indexing.Document) (known, placed bool) {
	placed = slices.ContainsFunc(repositories, func(repo *indexing.Repository) bool {
		id, layout := repo.Source.Identify(doc).Record, repo.Source.Layout()
		known = known || id != ""
		if layout.Splits() {
			return id != "" && rawjson.Text(gjson.GetBytes(doc.Body, layout.MarkerField)) == doc.ID
		}
		return id == doc.ID
	})
	return known, placed
}
