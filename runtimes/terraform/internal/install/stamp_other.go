//go:build !unix

package install

import "errors"

// stampFile gives no stamp, so a package is hashed at each use. On Windows a file's
// owner can set all of its times.
func stampFile(string) (stamp, error) { return stamp{}, errors.ErrUnsupported }
