//go:build integration

package chaos

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"indexer/test/rig"
)

// An edit breaks one mechanism, in a copy of a source file.
type edit struct{ file, old, new string }

// sabotages show that the test can fail. The service itself has no switch for any of them.
var sabotages = map[string]edit{
	"stamps":  {"internal/indexing/stamp.go", "stamp = StampAt(timestamp)", "stamp = StampAt(now)"},
	"ledger":  {"internal/indexing/ledger.go", "if l.works.Load() ||", "if true ||"},
	"rebuild": {"internal/indexing/follow.go", "m.follow(ctx, p, entries, doubtful)", "m.follow(ctx, p, nil, doubtful)"},
	"replay":  {"internal/indexing/replay.go", "return p.write(ctx, answered)", "usable(answered); return ctx.Err()"},
	"commits": {"internal/messaging/claim.go", "for messages := range batches {",
		`for messages := range batches { member.MarkOffset(claim.Topic(), claim.Partition(), messages[len(messages)-1].Offset+1, "")`},
}

// overlay writes the edited file, and returns the flag that makes go build use it.
func (e edit) overlay(t *testing.T) string {
	original, err := filepath.Abs(filepath.Join("..", "..", e.file))
	rig.Must(t, err)
	source, err := os.ReadFile(original)
	rig.Must(t, err)
	if strings.Count(string(source), e.old) != 1 {
		t.Fatalf("%s does not have %q exactly once", e.file, e.old)
	}
	edited, list := filepath.Join(t.TempDir(), "edited.go"), filepath.Join(t.TempDir(), "overlay.json")
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: edited}})
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(edited, []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600))
	rig.Must(t, os.WriteFile(list, text, 0o600))
	return "-overlay=" + list
}

func sabotage(t *testing.T, name string) {
	e, known := sabotages[name]
	if !known {
		t.Fatalf("-sabotage takes one of %v, not %q", slices.Sorted(maps.Keys(sabotages)), name)
	}
	rig.Must(t, rig.Build(rig.Binary, e.overlay(t)))
}

func TestEverySabotageStillFitsTheSource(t *testing.T) {
	for _, e := range sabotages {
		e.overlay(t)
	}
}
