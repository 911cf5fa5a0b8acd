package rig

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// AwaitMetrics waits until a scrape has each of some lines, which are given without the prefix "indexer_". It returns that scrape.
func (p *Process) AwaitMetrics(lines ...string) (scrape string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		scrape = p.Want(http.StatusOK, "GET", "/metrics")
		for _, line := range lines {
			if !strings.Contains(scrape, "\nindexer_"+line+"\n") {
				name := "indexer_" + line[:strings.IndexAny(line, "{ ")]
				others := slices.DeleteFunc(strings.Split(scrape, "\n"), func(l string) bool { return !strings.HasPrefix(l, name) })
				return fmt.Errorf("no metric is %s, but there are\n%s", line, strings.Join(others, "\n"))
			}
		}
		return nil
	})
	return scrape
}
