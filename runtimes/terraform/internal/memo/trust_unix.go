//go:build unix

package memo

import (
	"io/fs"
	"os"
	"syscall"
)

// trusted reports whether only this user, or root, can have written a file. In a
// shared cache, another user could otherwise vouch for a provider that they changed.
func trusted(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return false
	}
	ours := stat.Uid == 0 || int(stat.Uid) == os.Geteuid()
	return ours && info.Mode().Perm()&0o022 == 0
}
