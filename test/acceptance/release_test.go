//go:build acceptance

package acceptance

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"indexer/test/rig"
)

// buildWithin allows for a build with nothing in Go's cache.
const buildWithin = 10 * time.Minute

func TestAReleaseArchiveHasABinaryThatStandsAlone(t *testing.T) {
	t.Parallel()
	dist, name := t.TempDir(), "indexer-v9.9.9-linux-"+runtime.GOARCH
	run(t, "make", "dist", "VERSION=v9.9.9", "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist)
	run(t, "bash", "-euc", `cd "$0"; shasum -c SHA256SUMS; tar -xzf *.tar.gz`, dist)
	binary := filepath.Join(dist, name, "indexer")
	file, err := elf.Open(binary)
	rig.Must(t, err)
	defer func() { rig.Must(t, file.Close()) }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic linker, which the image does not have")
	}
	if runtime.GOOS == "linux" {
		wantText(t, run(t, binary, "version"), "indexer v9.9.9 (")
	}
	_, err = os.Stat(filepath.Join(dist, name, "mappings", "song-file.json"))
	rig.Must(t, err)
}

func TestTheImageIsBuiltFromWhatDockerMaySee(t *testing.T) {
	t.Parallel()
	dockerfile, err := os.ReadFile(filepath.Join(rig.Root, "Dockerfile"))
	rig.Must(t, err)
	ignored, err := os.ReadFile(filepath.Join(rig.Root, ".dockerignore"))
	rig.Must(t, err)
	for line := range strings.Lines(string(dockerfile)) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == "COPY" && !strings.HasPrefix(words[1], "--from") {
			for _, source := range words[1 : len(words)-1] {
				_, err := os.Stat(filepath.Join(rig.Root, source))
				rig.Must(t, err)
				wantText(t, string(ignored), "\n!"+source+"\n")
			}
		}
	}
}
