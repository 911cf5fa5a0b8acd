// Package lyric reads the records of one Lyric category, from the server and
// from its events. A record's document is its JSON as it came. It writes nothing.
package lyric

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/repositories/rest"
)

// Source is one category of a Lyric. It implements indexing.Source.
type Source struct {
	client *rest.Client
	// category is an alias, unless numeric is set.
	category  string
	numeric   bool
	pageSize  int
	validOnly bool
	// view is empty for Maestro's mix: flat from events, and compound when fetched.
	view  config.Word
	roots roots
}

// New returns the Source of a Lyric repository.
func New(repo config.Repository) *Source {
	s := &Source{
		client:    rest.New(repo),
		category:  repo.Lyric.CategoryID,
		pageSize:  int(repo.PaginationSize),
		validOnly: bool(repo.Lyric.ValidDataOnly),
		view:      repo.Lyric.View,
	}
	if n, err := strconv.ParseUint(s.category, 10, 63); err == nil {
		s.category, s.numeric = strconv.FormatUint(n, 10), true
	}
	return s
}

// categoryID resolves an alias by exact match, and anew each time, since an
// alias can move. Lyric's own lookup would take "1kg" for category 1.
func (s *Source) categoryID(ctx context.Context) (string, error) {
	if s.numeric {
		return s.category, nil
	}
	reply, err := s.client.GetOne(ctx, nil, "category")
	if err != nil {
		return "", err
	}
	if reply.Status != http.StatusOK || !reply.Body.IsArray() {
		return "", reply.Unexpected()
	}
	for _, category := range reply.Body.Array() {
		if category.Get("alias").Str == s.category {
			return category.Get("id").String(), nil
		}
	}
	return "", s.unknownCategory()
}

// Ping reports whether Lyric has the category.
func (s *Source) Ping(ctx context.Context) error {
	category, err := s.categoryID(ctx)
	if err != nil {
		return err
	}
	reply, err := s.client.GetOne(ctx, nil, "category", category)
	if err == nil && reply.Status != http.StatusOK {
		return s.failure(reply)
	}
	return err
}

func (s *Source) unknownCategory() error {
	return indexing.Faultf("Lyric has no category %q; check LYRIC_CATEGORY_ID", s.category)
}

// notFound returns the message of a 404, by which alone Lyric tells them apart.
func notFound(reply rest.Reply) string {
	if reply.Status != http.StatusNotFound {
		return ""
	}
	return reply.Body.Get("message").Str
}

func (s *Source) failure(reply rest.Reply) error {
	if strings.HasPrefix(notFound(reply), "Category '") {
		return s.unknownCategory()
	}
	return reply.Unexpected()
}

// Fetch implements indexing.Source. Only Lyric's own 404 that names the id makes a record Deleted.
func (s *Source) Fetch(ctx context.Context, organization, id string) (indexing.Record, error) {
	category, err := s.categoryID(ctx)
	if err != nil {
		return indexing.Record{}, err
	}
	reply, err := s.client.GetOne(ctx, url.Values{"view": {s.fetchedView()}}, "data", "category", category, "id", id)
	if err != nil {
		return indexing.Record{}, err
	}
	switch message := notFound(reply); {
	case message == fmt.Sprintf("No Submitted data found with systemId '%s'", id):
		return indexing.Record{ID: id, Organization: organization, State: indexing.Deleted}, nil
	case strings.HasPrefix(message, "Invalid Category ID"):
		return indexing.Record{}, indexing.ErrUnknownRecord
	case reply.Status != http.StatusOK:
		return indexing.Record{}, s.failure(reply)
	}
	record := s.fetched(reply.Body)
	if record.ID != id {
		return indexing.Record{}, reply.Unexpected()
	}
	if organization != "" && record.Organization != organization {
		return indexing.Record{}, indexing.ErrUnknownRecord
	}
	if s.view == config.CompoundView && record.State == indexing.Live {
		return s.unlessNested(ctx, category, record, reply.Body.Get("entityName").Str)
	}
	return record, nil
}

func (s *Source) fetchedView() string {
	if s.view == config.FlatView {
		return "flat"
	}
	return "compound"
}

// WasDeleted implements indexing.Source. With its audit off, Lyric shows no deletion.
func (s *Source) WasDeleted(ctx context.Context, organization, id string) (bool, error) {
	category, err := s.categoryID(ctx)
	if err != nil {
		return false, err
	}
	query := url.Values{"systemId": {id}, "eventType": {"DELETE"}}
	reply, err := s.client.GetOne(ctx, query, "audit", "category", category, "organization", organization)
	if err != nil || reply.Status == http.StatusNotFound {
		return false, err
	}
	if reply.Status != http.StatusOK {
		return false, reply.Unexpected()
	}
	for _, row := range reply.Body.Get("records").Array() {
		if row.Get("event").Str == "DELETE" && row.Get("systemId").Str == id {
			return true, nil
		}
	}
	return false, nil
}

// Organizations implements indexing.Source. The empty one lists the whole category.
func (s *Source) Organizations(context.Context) ([]string, error) { return []string{""}, nil }

// Page implements indexing.Source.
func (s *Source) Page(ctx context.Context, organization string, number int) (indexing.Page, error) {
	category, err := s.categoryID(ctx)
	if err != nil {
		return indexing.Page{}, err
	}
	l, err := s.list(ctx, category, organization, number, s.pageSize)
	if err != nil || l.pages == 0 {
		return indexing.Page{Pages: number}, err
	}
	return indexing.Page{Records: rest.Records(l.records, s.fetched), Pages: l.pages, Total: l.total}, nil
}

// A listing is one page of records. Past the end it is the zero value.
type listing struct {
	records      gjson.Result
	pages, total int
}

func (s *Source) list(ctx context.Context, category, organization string, number, size int) (listing, error) {
	path := []string{"data", "category", category}
	if organization != "" {
		path = append(path, "organization", organization)
	}
	query := url.Values{"view": {s.fetchedView()}, "page": {strconv.Itoa(number + 1)}}
	if size > 0 {
		query.Set("pageSize", strconv.Itoa(size))
	}
	reply, err := s.client.GetMany(ctx, query, path...)
	if err != nil {
		return listing{}, err
	}
	if strings.EqualFold(notFound(reply), "No Submitted data found") {
		return listing{}, s.confirmCategory(ctx, category)
	}
	records, pagination := reply.Body.Get("records"), reply.Body.Get("pagination")
	pages := pagination.Get("totalPages")
	if reply.Status != http.StatusOK || !records.IsArray() || pages.Type != gjson.Number {
		return listing{}, s.failure(reply)
	}
	return listing{records: records, pages: int(pages.Int()), total: int(pagination.Get("totalRecords").Int())}, nil
}

// confirmCategory is needed because Lyric answered alike for an empty and an
// unknown category before it had aliases.
func (s *Source) confirmCategory(ctx context.Context, category string) error {
	reply, err := s.client.GetOne(ctx, nil, "category", category)
	if err != nil || reply.Status == http.StatusOK {
		return err
	}
	return s.failure(reply)
}
