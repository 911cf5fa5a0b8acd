//go:build integration

// Package realservers tests what no fake can show: logins, restarts, another
// client's messages, and Lyric itself.
package realservers

import (
	"path/filepath"
	"testing"

	"indexer/internal/demo"
	"indexer/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func donor(id string) demo.Record { return demo.NewRecord("ORG", id, `{}`) }

func certificate(t *testing.T, name string) string {
	return filepath.Join(rig.Required(t, "INDEXER_TEST_TLS_DIR"), name)
}
