//go:build unix && !linux

package local

import (
	"os/exec"
	"strconv"
	"strings"
)

// birth tells a running process from any other that had its id. It is empty for
// one that has ended.
func birth(pid int) string {
	ps := exec.Command("/bin/ps", "-o", "stat=", "-o", "lstart=", "-p", strconv.Itoa(pid))
	ps.Env = []string{"LC_ALL=C", "TZ=UTC"}
	out, _ := ps.Output()
	state, started, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	if strings.HasPrefix(state, "Z") {
		return ""
	}
	return strings.TrimSpace(started)
}
