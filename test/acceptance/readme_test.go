//go:build acceptance

package acceptance

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"indexer/test/rig"
)

// section returns the text under a heading of the README, and its blocks of shell commands.
func section(t *testing.T, heading string) (text string, blocks []string) {
	readme, err := os.ReadFile(filepath.Join(rig.Root, "README.md"))
	rig.Must(t, err)
	_, text, _ = strings.Cut(string(readme), "\n## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block[1])
	}
	return text, blocks
}

// background runs a block that goes on until Ctrl-C, and waits for it to print a text.
func background(t *testing.T, block, ready string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	rig.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "bash", "-euc", block)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = rig.Root, log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), log.Close() })
	rig.Within(t, buildWithin, func() error {
		if printed, _ := os.ReadFile(log.Name()); !strings.Contains(string(printed), ready) {
			return errors.New("it has printed only: " + string(printed))
		}
		return nil
	})
}

func TestTheQuickStartWorksAsWritten(t *testing.T) {
	t.Parallel()
	for _, port := range []string{"11235", "9092"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
		rig.Must(t, err) // The README's commands would reach whatever has the port.
		rig.Must(t, listener.Close())
	}
	text, blocks := section(t, "Quick start")
	if len(blocks) != 2 {
		t.Fatalf("the quick start has %d blocks, and this test knows two: the demo, and the same steps with curl", len(blocks))
	}
	background(t, blocks[0], "Ctrl-C stops the demo")

	wantText(t, text, "`EGAZ003`", "`EGAZ011`", "**Verify**", "**Replay**")
	p := open(t, regexp.MustCompile(`<(http://[^>]+)>`).FindStringSubmatch(text)[1])
	p.submit("#query", "EGAZ011")
	p.await("#hits", "No document")
	p.submit("#query", "EGAZ003")
	p.await("#hits", "1 document in analyses", "3 documents in files")
	p.click(`[data-key="collab"] [data-action="verify"]`)
	p.await(`[data-key="collab"]`, "1 missing")
	p.await("#letters", `fetch record "EGAZ011"`)
	p.look("demo")
	p.click(`#letters li:last-child [data-action="replay"]`)
	p.await("#letters", "Replay succeeded 2 indexed")
	p.submit("#query", "EGAZ011")
	p.await("#hits", "1 document in analyses", "2 documents in files")

	wantText(t, run(t, "bash", "-euc", blocks[1]), `"_id":"EGAZ003"`, `"cause":"fetch record \"EGAZ011\"`, `"kind":"replay","state":"succeeded"`,
		`"drift":{"missing":0,"stale":0,"orphaned":0,"unknown":0`)
}

func TestTheREADMEsChartHasASongAndALyric(t *testing.T) {
	t.Parallel()
	_, blocks := section(t, "On Kubernetes")
	cfg := podOf(t, manifests(t, run(t, "bash", "-euc", blocks[0]))).load()
	same(t, "SONG collab true LYRIC donor true", cfg.Repositories[0].Type, cfg.Repositories[0].Code, cfg.Repositories[0].IndexDefinition != nil,
		cfg.Repositories[1].Type, cfg.Repositories[1].Lyric.CategoryID, cfg.Kafka.Enabled())
}
