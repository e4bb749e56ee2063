//go:build linux || darwin

package local

import "golang.org/x/sys/unix"

const (
	stampAttribute = "user.reckon.stamp"
	// maxStamp is more than a journal's id and a stack's name take.
	maxStamp = 1024
)

// writeStamp stamps a file, if its file system allows.
func writeStamp(path, stamp string) {
	_ = unix.Lsetxattr(path, stampAttribute, []byte(stamp), 0)
}

// readStamp returns a file's stamp, or "" if it has none.
func readStamp(path string) string {
	stamp := make([]byte, maxStamp)
	length, err := unix.Lgetxattr(path, stampAttribute, stamp)
	if err != nil {
		return ""
	}
	return string(stamp[:length])
}
