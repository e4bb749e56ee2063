package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// cacheDir returns the folder on this machine for the files of a shared state.
// The identity is whatever tells that state from every other.
func cacheDir(o Options, identity ...string) (string, error) {
	root := o.CacheDir
	if root == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("find a folder for the state's cache: %w", err)
		}
		root = filepath.Join(userCache, "reckon", "shared")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", identity))
	return filepath.Join(root, fmt.Sprintf("%x", sum[:8])), nil
}

// makeCache makes a stack's folder in the cache, which a writer cannot do without.
func makeCache(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, workDir), 0o700); err != nil {
		return fmt.Errorf("make a cache for the state: %w; set XDG_CACHE_HOME to a folder that can be written", err)
	}
	return nil
}
