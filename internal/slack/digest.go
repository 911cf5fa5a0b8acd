package slack

import (
	"fmt"
	"slices"
	"strings"
)

// maxItems keeps a post readable, and the memory bounded, whatever goes wrong.
const maxItems = 20

// An item is something that has happened some times. Its detail is that of the last.
type item struct {
	subject, detail string
	times           int
}

// A digest is the news for one post.
type digest struct {
	items []item
	// more counts the news for which there was no room.
	more int
}

func (d *digest) add(news item) {
	switch at := slices.IndexFunc(d.items, func(i item) bool { return i.subject == news.subject }); {
	case at >= 0:
		d.items[at].detail, d.items[at].times = news.detail, d.items[at].times+news.times
	case len(d.items) < maxItems:
		d.items = append(d.items, news)
	default:
		d.more += news.times
	}
}

func (d *digest) merge(later digest) {
	for _, news := range later.items {
		d.add(news)
	}
	d.more += later.more
}

// escape keeps a name from mentioning a channel, making a link or starting a line of its own.
var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\n", " ", "\r", " ").Replace

func (d *digest) text(replica string) string {
	lines := []string{escape("Indexer on " + replica + " reports:")}
	for _, i := range d.items {
		line := "• " + i.subject
		if i.times > 1 {
			line += fmt.Sprintf(" (%d times)", i.times)
		}
		if i.detail != "" {
			line += ": " + i.detail
		}
		lines = append(lines, escape(line))
	}
	if d.more > 0 {
		lines = append(lines, fmt.Sprintf("• and %d more", d.more))
	}
	return strings.Join(lines, "\n")
}
