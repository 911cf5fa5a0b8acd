//go:build acceptance

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

func TestTheAlertsFireOnTheirFaultsOnly(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "test", "rules", "test/acceptance/testdata/alerts_test.yaml")
}

func TestTheDashboardsQueriesArePromQL(t *testing.T) {
	t.Parallel()
	dashboard, err := os.ReadFile(filepath.Join(rig.Root, "deployments", "monitoring", "dashboard.json"))
	rig.Must(t, err)
	queries, rules := gjson.GetBytes(dashboard, "panels.#.targets.#.expr|@flatten").Array(), "groups:\n- name: dashboard\n  rules:\n"
	for n, query := range queries {
		rules += fmt.Sprintf("  - {record: query%d, expr: %s}\n", n, strings.ReplaceAll(query.Raw, "$__rate_interval", "1m"))
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	rig.Must(t, os.WriteFile(path, []byte(rules), 0o600))
	wantText(t, run(t, "promtool", "check", "rules", path), fmt.Sprintf("SUCCESS: %d rules", max(1, len(queries))))
}
