package config

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The types in this file decode themselves for envconfig. Their errors follow
// a variable's name, and quote no value that could hold a secret.

// Flag is a boolean, in any of its usual spellings.
type Flag bool

// Decode implements envconfig.Decoder.
func (f *Flag) Decode(value string) error {
	switch strings.ToLower(value) {
	case "true", "1", "yes", "on":
		*f = true
	case "false", "0", "no", "off":
		*f = false
	default:
		return fmt.Errorf("must be true or false, not %q", value)
	}
	return nil
}

// Count is a whole number that is not negative.
type Count int

// Decode implements envconfig.Decoder.
func (c *Count) Decode(value string) error {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return fmt.Errorf("must be a whole number, not %q", value)
	}
	*c = Count(n)
	return nil
}

// Millis is a duration written as a number of milliseconds.
type Millis struct{ time.Duration }

// Decode implements envconfig.Decoder.
func (m *Millis) Decode(value string) error {
	var n Count
	if n.Decode(value) != nil {
		return fmt.Errorf("must be a whole number of milliseconds, not %q", value)
	}
	m.Duration = time.Duration(n) * time.Millisecond
	return nil
}

// Duration is a duration written with its unit.
type Duration struct{ time.Duration }

// Decode implements envconfig.Decoder.
func (d *Duration) Decode(value string) (err error) {
	d.Duration, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(value, " ", "")))
	if err != nil || d.Duration < 0 {
		return fmt.Errorf("must be a duration with its unit of s, m or h, such as 20s or 24h, not %q", value)
	}
	return nil
}

// Word is one of a fixed set of values, kept in upper case.
type Word string

// Decode implements envconfig.Decoder.
func (w *Word) Decode(value string) error {
	*w = Word(strings.ToUpper(value))
	return nil
}

// Words is a list of Word.
type Words []Word

// Decode implements envconfig.Decoder.
func (w *Words) Decode(value string) error {
	*w = nil
	for _, word := range splitList(strings.ToUpper(value)) {
		*w = append(*w, Word(word))
	}
	return nil
}

// String returns the words joined by commas.
func (w Words) String() string {
	list := make([]string, len(w))
	for i, word := range w {
		list[i] = string(word)
	}
	return strings.Join(list, ",")
}

func splitList(value string) []string {
	var list []string
	for part := range strings.SplitSeq(value, ",") {
		if part = strings.TrimSpace(part); part != "" {
			list = append(list, part)
		}
	}
	return list
}

// LogLevel is one of Maestro's level names.
type LogLevel struct{ slog.Level }

// Decode implements envconfig.Decoder.
func (l *LogLevel) Decode(value string) error {
	levels := map[string]slog.Level{
		"trace": slog.LevelDebug - 4, "debug": slog.LevelDebug, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "error": slog.LevelError, "fatal": slog.LevelError + 4,
	}
	level, ok := levels[strings.ToLower(value)]
	if !ok {
		return fmt.Errorf("must be trace, debug, info, warn, error or fatal, not %q", value)
	}
	l.Level = level
	return nil
}

// Secret is a value that hides when printed. Its variable may instead be given
// as a file, under the same name with _FILE added.
type Secret string

func (Secret) String() string { return "[secret]" }

// Is reports whether a text is the secret, in a time that tells neither its content nor its length.
func (s Secret) Is(text string) bool {
	given, wanted := sha256.Sum256([]byte(text)), sha256.Sum256([]byte(s))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

// URL is an absolute HTTP address.
type URL struct {
	// Text is the address as it was written, which Song's file documents repeat.
	Text   string
	parsed url.URL
}

// Decode implements envconfig.Decoder.
func (u *URL) Decode(value string) error {
	parsed, ok := parseHTTP(value)
	if !ok {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	if parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("must be a URL without ? or #")
	}
	parsed.Path, parsed.RawPath = strings.TrimRight(parsed.Path, "/"), strings.TrimRight(parsed.RawPath, "/")
	*u = URL{Text: value, parsed: *parsed}
	return nil
}

func parseHTTP(value string) (parsed *url.URL, ok bool) {
	parsed, err := url.Parse(value)
	return parsed, err == nil && parsed.Hostname() != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// Base returns the address without a trailing slash.
func (u URL) Base() *url.URL { return &u.parsed }

// URLs is a list of URL.
type URLs []URL

// Decode implements envconfig.Decoder.
func (u *URLs) Decode(value string) error {
	list := splitList(value)
	*u = make(URLs, len(list))
	for i, text := range list {
		if err := (*u)[i].Decode(text); err != nil {
			return err
		}
	}
	return nil
}

// Brokers is a list of host:port addresses.
type Brokers []string

// Decode implements envconfig.Decoder. It drops a scheme, which older examples show.
func (b *Brokers) Decode(value string) error {
	*b = nil
	for _, address := range splitList(value) {
		if _, rest, found := strings.Cut(address, "://"); found {
			address = strings.TrimSuffix(rest, "/")
		}
		host, port, err := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
			return errors.New("must be a comma-separated list of host:port")
		}
		*b = append(*b, address)
	}
	return nil
}

// Topic is a legal Kafka topic name.
type Topic string

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Decode implements envconfig.Decoder.
func (t *Topic) Decode(value string) error {
	if !topicName.MatchString(value) || value == "." || value == ".." {
		return fmt.Errorf("must be one topic name, of letters, digits, dots, dashes and underscores, not %q", value)
	}
	*t = Topic(value)
	return nil
}
