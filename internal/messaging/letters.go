package messaging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

// maxShownBytes is how much of a letter's value a listing shows.
const maxShownBytes = 1024

// ErrKafka wraps the failure of a broker that a caller was waiting for.
var ErrKafka = errors.New("the broker is unavailable")

// A Letter is a dead letter as users see it.
type Letter struct {
	Place
	Time time.Time `json:"time"`
	// Cause, Repositories and Origin are missing in a letter of Maestro's.
	Cause        string   `json:"cause,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
	Origin       *Place   `json:"origin,omitempty"`
	// Value is the start of the value, and Bytes its whole size.
	Value string `json:"value"`
	Bytes int    `json:"bytes"`
	// Pointer is set if the value only says where the message is.
	Pointer bool `json:"pointer,omitempty"`
}

// A Place is where a message is stored.
type Place struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (p Place) String() string { return fmt.Sprintf("%s/%d/%d", p.Topic, p.Partition, p.Offset) }

// A LetterList holds the newest of the letters that were selected, newest first.
type LetterList struct {
	Total   int      `json:"total"`
	Letters []Letter `json:"deadLetters"`
}

// headerOf returns the last value, since a message's own headers come before ours.
func headerOf(m *sarama.ConsumerMessage, key string) (value string) {
	for _, h := range m.Headers {
		if string(h.Key) == key {
			value = string(h.Value)
		}
	}
	return value
}

// numberOf returns 0 for a header that is missing.
func numberOf(m *sarama.ConsumerMessage, key string) int64 {
	n, _ := strconv.ParseInt(headerOf(m, key), 10, 64)
	return n
}

func letterOf(m *sarama.ConsumerMessage) Letter {
	l := Letter{
		Place: Place{m.Topic, m.Partition, m.Offset}, Time: m.Timestamp.UTC(), Cause: headerOf(m, errorHeader),
		Repositories: strings.FieldsFunc(headerOf(m, repositoryHeader), func(r rune) bool { return r == ',' }),
		Value:        strings.ToValidUTF8(string(m.Value[:min(len(m.Value), maxShownBytes)]), "\uFFFD"), Bytes: len(m.Value),
		Pointer: headerOf(m, pointerHeader) == "true",
	}
	if topic := headerOf(m, topicHeader); topic != "" {
		l.Origin = &Place{topic, int32(numberOf(m, partitionHeader)), numberOf(m, offsetHeader)} //nolint:gosec // It was written from an int32.
	}
	return l
}

// CheckLetters returns a *indexing.Fault if a selection names what the service does not have.
// No other topic is ever read.
func (t *Topics) CheckLetters(letters jobs.Letters) error {
	all := t.everyRoute()
	if letters.Topic != "" && len(t.routesOf(letters)) == 0 {
		return indexing.Faultf("topic %q is none of the service's; its dead-letter topics are %s",
			letters.Topic, cmp.Or(strings.Join(namesOf(all, deadLetterTopic), ", "), "none"))
	}
	if letters.Partition != nil && *letters.Partition < 0 || letters.Offset != nil && *letters.Offset < 0 {
		return indexing.Faultf("a partition or an offset cannot be negative")
	}
	if letters.Repository != "" && !slices.Contains(namesOf(all, Route.owner), letters.Repository) {
		_, err := t.o.Repositories.Find(letters.Repository)
		return err
	}
	return nil
}

func (t *Topics) routesOf(letters jobs.Letters) []Route {
	return slices.DeleteFunc(t.everyRoute(), func(r Route) bool {
		if letters.Topic == "" {
			// The cluster of a pipeline that is disabled may be long gone.
			return r.Pipeline != nil && !bool(r.Pipeline.Enabled) && letters.Repository != r.Pipeline.Name
		}
		return letters.Topic != r.Topic && letters.Topic != r.DeadLetterTopic
	})
}

// spansOf returns where in a dead-letter topic the selected letters can be.
func (r reader) spansOf(topic string, letters jobs.Letters) ([]span, error) {
	spans, err := r.spans(topic)
	for i := range spans {
		s := &spans[i]
		if letters.Offset != nil {
			s.from, s.end = max(s.from, *letters.Offset), min(s.end, *letters.Offset+1)
		}
		if letters.Partition != nil && *letters.Partition != s.number {
			s.end = s.from
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.from >= s.end }), err
}

func selects(letters jobs.Letters, l Letter) bool {
	return (letters.Topic == "" || letters.Topic == l.Topic || l.Origin == nil || letters.Topic == l.Origin.Topic) &&
		(letters.Repository == "" || l.Origin == nil || slices.Contains(l.Repositories, letters.Repository)) &&
		strings.Contains(strings.ToLower(l.Cause), strings.ToLower(letters.Cause)) &&
		!l.Time.Before(letters.Since.At) && (letters.Until.At.IsZero() || l.Time.Before(letters.Until.At))
}

// List reads the selected dead letters, and keeps the newest. With tail it reads no more
// than limit letters from the end of each partition. It makes one attempt.
func (t *Topics) List(ctx context.Context, letters jobs.Letters, limit int, tail bool) (LetterList, error) {
	if err := t.CheckLetters(letters); err != nil {
		return LetterList{}, err
	}
	all := LetterList{Letters: []Letter{}}
	for _, topic := range namesOf(t.routesOf(letters), deadLetterTopic) {
		list, err := withReader(ctx, t.clusterOf(topic), func(r reader) (LetterList, error) { return r.list(ctx, topic, letters, limit, tail) })
		if err != nil {
			return LetterList{}, fmt.Errorf("%w: %w", ErrKafka, err)
		}
		all.Total, all.Letters = all.Total+list.Total, append(all.Letters, list.Letters...)
		all.keepNewest(limit)
	}
	return all, nil
}

func (r reader) list(ctx context.Context, topic string, letters jobs.Letters, limit int, tail bool) (list LetterList, err error) {
	spans, err := r.spansOf(topic, letters)
	for i := 0; i < len(spans) && err == nil; i++ {
		if tail {
			spans[i].from = max(spans[i].from, spans[i].end-int64(limit))
		}
		err = r.read(ctx, spans[i], func(m *sarama.ConsumerMessage) bool {
			if l := letterOf(m); selects(letters, l) {
				list.Total, list.Letters = list.Total+1, append(list.Letters, l)
			}
			if len(list.Letters) > 2*limit {
				list.keepNewest(limit)
			}
			return true
		})
	}
	return list, err
}

func (list *LetterList) keepNewest(limit int) {
	slices.SortFunc(list.Letters, func(a, b Letter) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Offset, a.Offset)) })
	list.Letters = list.Letters[:min(len(list.Letters), limit)]
}
