package logtest_test

import (
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
	"github.com/reckon/reckon/journal/memlog"
)

func TestMemoryLogConforms(t *testing.T) {
	logtest.Run(t, func(*testing.T) func() journal.Log {
		log := &memlog.Log{}
		return func() journal.Log { return log }
	})
}
