//go:build acceptance

// Package acceptance tests what is shipped around the service, with the tools that its users have:
// the console in Chromium, the chart with Helm, the alerts with promtool, and the README with a shell.
package acceptance

import (
	"os/exec"
	"strings"
	"testing"

	"indexer/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// try runs a program in the checkout, and returns its output.
func try(t *testing.T, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = rig.Root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := try(t, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.3000s", part, got)
		}
	}
}
