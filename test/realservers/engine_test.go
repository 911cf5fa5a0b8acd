//go:build integration

package realservers

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/internal/demo"
	"indexer/test/rig"
)

// secured returns a rig on the engine that needs TLS, a client certificate and a login.
// The service has all but the login.
func secured(t *testing.T) *rig.Rig {
	r, address := rig.New(t), rig.Required(t, "INDEXER_TEST_SECURE_ENGINE")
	authority, err := os.ReadFile(certificate(t, "ca.crt"))
	rig.Must(t, err)
	identity, err := tls.LoadX509KeyPair(certificate(t, "client.crt"), certificate(t, "client.key"))
	rig.Must(t, err)
	settings := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{identity}}
	settings.RootCAs.AppendCertsFromPEM(authority)
	r.URL, r.Client = strings.Replace(address, "//", "//admin:engine-secret@", 1), &http.Client{Transport: &http.Transport{TLSClientConfig: settings}}

	r.Set("ELASTICSEARCH_NODES", address)
	r.Set("ELASTICSEARCH_CLIENT_TLS_CA_FILE", certificate(t, "ca.crt"))
	r.Set("ELASTICSEARCH_CLIENT_TLS_CERT_FILE", certificate(t, "client.crt"))
	r.Set("ELASTICSEARCH_CLIENT_TLS_KEY_FILE", certificate(t, "client.key"))
	return r
}

func useLogin(r *rig.Rig, user, password string) {
	r.Set("ELASTICSEARCH_CLIENT_BASICAUTH_ENABLED", "true")
	r.Set("ELASTICSEARCH_CLIENT_BASICAUTH_USER", user)
	r.Set("ELASTICSEARCH_CLIENT_BASICAUTH_PASSWORD", password)
}

// The users and their roles are in test/servers/engines.sh.
func TestEngineLogins(t *testing.T) {
	t.Parallel()
	for user, warnings := range map[string][]string{
		"least":     nil,
		"stateless": {"running without the removal ledger", "keeping jobs in memory"},
	} {
		t.Run(user, func(t *testing.T) {
			r := secured(t)
			useLogin(r, user, "engine-secret")
			r.RequireToken()
			r.Set("REPOSITORIES_2_LYRIC_VIEW", "flat")
			p := r.Start()
			r.Song.Put(demo.NewAnalysis("STUDY", "A", 3))
			p.Reindex("collab-files")
			r.WantIDs(rig.Files, "A-f1", "A-f2", "A-f3")
			r.Deliver(rig.SongTopic, demo.NewAnalysis("STUDY", "A", 1).Event())
			r.WantIDs(rig.Files, "A-f1")
			p.Want(http.StatusAccepted, "DELETE", "/index/repository/collab/organization/STUDY/id/A")
			r.WantIDs(rig.Analyses)
			for _, warning := range warnings {
				p.AwaitLog(warning)
			}
			if log := p.Log(); strings.Count(log, `"WARN"`) != len(warnings) {
				t.Errorf("want %d warnings", len(warnings))
			}
			p.Verify("collab-files").WantDrift(2, 0, 0, 0)
			if code, output := r.Command("check"); code != 0 || strings.Contains(output, "is forbidden") != (len(warnings) > 0) {
				t.Errorf("check exits with %d:\n%s", code, output)
			}
			if code, output := r.Command("rebuild", "collab-files", "--force"); code != 1 || !regexp.MustCompile("privilege manage|let the login use").MatchString(output) {
				t.Errorf("rebuild exits with %d:\n%s", code, output)
			}
			r.WantIDs(rig.Files, "A-f1")
		})
	}
}

func TestTheManualsPrivilegesAllowARebuild(t *testing.T) {
	r := secured(t)
	useLogin(r, "rebuilder", "engine-secret")
	r.RequireToken()
	r.Song.Put(demo.NewAnalysis("STUDY", "A", 2))
	p := r.Start()
	p.Finish("/rebuild/repository/collab-files?force=true", "").Want("state=succeeded")
	p.Finish("/rebuild/repository/collab-files", "").Want("state=succeeded", "rebuild.oldIndexState=closed")
	r.WantIDs(rig.Files, "A-f1", "A-f2")
}

func TestAnEngineThatRefusesTheConnectionSaysWhy(t *testing.T) {
	t.Parallel()
	for reason, spoil := range map[string]func(*rig.Rig){
		"login is missing or refused": func(r *rig.Rig) { useLogin(r, "admin", "wrong-secret") },
		"unknown authority":           func(r *rig.Rig) { r.Set("ELASTICSEARCH_CLIENT_TLS_CA_FILE", "") },
	} {
		t.Run(reason, func(t *testing.T) {
			r := secured(t)
			spoil(r)
			p := r.Launch()
			p.AwaitLog(reason)
			if reply := p.Want(http.StatusServiceUnavailable, "GET", "/ready"); !strings.Contains(reply, reason) || strings.Contains(reply+p.Log(), "-secret") {
				t.Errorf("/ready says %s", reply)
			}
		})
	}
}

func TestAWithdrawalOutlastsARestartOfTheEngine(t *testing.T) {
	r, server := rig.Alone(t), rig.Required(t, "INDEXER_TEST_ENGINE_SERVER")
	r.CreateTopic(rig.LyricTopic, 2)
	r.Start()
	r.Deliver(rig.LyricTopic, donor("GONE").Event("delete"))
	rig.Control(t, "stop", server)
	earlier := time.Now().Add(-10 * time.Minute)
	r.Produce(rig.LyricTopic,
		&kgo.Record{Partition: 1, Timestamp: earlier, Value: donor("GONE").Event("insert")},
		&kgo.Record{Partition: 1, Timestamp: earlier, Value: donor("OTHER").Event("insert")})
	rig.Control(t, "start", server)
	r.Settle(rig.LyricTopic)
	r.WantIDs(rig.Clinical, "OTHER")
}
