//go:build unix

package install

import "golang.org/x/sys/unix"

// stampFile follows a link, as reading the file does.
func stampFile(path string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{}, err
	}
	return stamp{
		Name:     path,
		Size:     stat.Size,
		Device:   uint64(stat.Dev), //nolint:unconvert // Its type differs between systems.
		Inode:    stat.Ino,
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
	}, nil
}
