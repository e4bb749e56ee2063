//go:build !unix

package memo

import "io/fs"

// trusted leaves it to the access list of the cache's folder who may write a memo.
func trusted(fs.FileInfo) bool { return true }
