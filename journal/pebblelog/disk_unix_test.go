//go:build unix

package pebblelog

import (
	"os"
	"syscall"
	"testing"

	"github.com/reckon/reckon/journal/logtest"
)

func TestAShortJournalTakesLittleOfTheDisk(t *testing.T) {
	dir := t.TempDir()
	l := mustOpen(t, dir, nil)
	must(t, l.Append(t.Context(), logtest.Frames(1, 4, 500)))
	must(t, l.Close())

	files, err := os.ReadDir(dir)
	must(t, err)
	const blockSize = 512
	var taken int64
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		taken += info.Sys().(*syscall.Stat_t).Blocks * blockSize
	}
	if taken > 256<<10 {
		t.Errorf("four entries take %d bytes", taken)
	}
}
