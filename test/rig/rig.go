// Package rig runs the built binary for a test, between a broker, an engine and
// sample repositories. Under the build tag "integration" the broker and the
// engine are the real servers that the environment names; otherwise they are fakes.
//
// Every rig has its own topics, indices and group, so tests run side by side.
// Methods take the plain names of the demo's configuration, and add the prefix.
package rig

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"indexer/internal/demo"
)

// The plain names of the topics and indices.
const (
	Requests    = "maestro-index-request"
	SongTopic   = "song-analysis"
	LyricTopic  = "clinical-data"
	Analyses    = "analyses"
	Files       = "files"
	Clinical    = "clinical"
	defaultWait = time.Minute
)

// A Rig is one test's world. Its repositories are collab (Song, analysis mode,
// number 0), collab-files (Song, file mode, 1) and clinical (Lyric, 2).
type Rig struct {
	*Engine
	*Kafka
	Song  *demo.Song
	Lyric *demo.Lyric
	// The service reaches everything but Kafka through a gate.
	SongGate, LyricGate, EngineGate *Gate
	// Env holds the variables of the processes that are started from now on.
	Env map[string]string

	scope
}

// A scope is a test, and the prefix of everything that it creates.
type scope struct {
	t      testing.TB
	prefix string
}

func newScope(t testing.TB) scope {
	return scope{t: t, prefix: "t" + strings.ToLower(rand.Text()[:10]) + "-"}
}

// Name returns the full name of a topic, an index or a group.
func (s scope) Name(plain string) string { return s.prefix + plain }

func (s scope) must(err error) {
	s.t.Helper()
	Must(s.t, err)
}

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// New returns a rig with empty repositories and no process. It makes the test parallel.
func New(t *testing.T) *Rig {
	t.Parallel()
	return Alone(t)
}

// Alone is New for a test that must have the servers to itself.
func Alone(t testing.TB) *Rig {
	s := newScope(t)
	r := &Rig{scope: s, Engine: newEngine(s), Kafka: newKafka(s), Song: demo.NewSong(), Lyric: demo.NewLyric(demo.Donors)}
	r.SongGate, r.LyricGate, r.EngineGate = NewGate(t, r.Song), NewGate(t, r.Lyric), NewGate(t, r.Proxy())
	r.Env = demo.Variables(r.Broker, r.SongGate.URL, r.LyricGate.URL)
	for name, value := range r.Env {
		for _, suffix := range []string{"_TOPIC", "_DLQ", "_INDEX_NAME", "_GROUP_ID"} {
			if strings.HasSuffix(name, suffix) {
				r.Env[name] = s.Name(value)
			}
		}
	}
	r.Set("ELASTICSEARCH_NODES", r.EngineGate.URL)
	r.Set("STATE_INDEX_PREFIX", s.Name("state-"))
	r.Set("SERVER_PORT", "0")
	r.Set("LOGGING_LEVEL", "info")
	return r
}

// Set sets a variable, named without MAESTRO_.
func (r *Rig) Set(name, value string) { r.Env["MAESTRO_"+name] = value }

// RequireToken gives the service a token, which the processes that are started from now on are called with.
func (r *Rig) RequireToken() { r.Set("SERVER_API_TOKEN", "token-secret") }

// CopyRepository configures repository number to like number from, under another code and with the index of that name.
func (r *Rig) CopyRepository(from, to int, code string) {
	prefix := fmt.Sprintf("REPOSITORIES_%d_", to)
	for name, value := range r.Env {
		if suffix, ok := strings.CutPrefix(name, fmt.Sprintf("MAESTRO_REPOSITORIES_%d_", from)); ok {
			r.Set(prefix+suffix, value)
		}
	}
	r.Set(prefix+"CODE", code)
	r.Set(prefix+"INDEX_NAME", r.Name(code))
}

// File writes a temporary file, and returns its path.
func (r *Rig) File(content string) string {
	path := filepath.Join(r.t.TempDir(), "file")
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Eventually waits until check returns nil. The limit only ends a test that has failed.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Within(t, defaultWait, check)
}

// Within is Eventually with another limit.
func Within(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// Required returns a variable that test/servers/servers.sh sets. A missing server fails a test, and never skips it.
func Required(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set; run this test through make (docs/testing.md)", name)
	}
	return value
}

// Reply returns a handler that always answers the same.
func Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}
