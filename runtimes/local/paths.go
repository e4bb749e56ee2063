package local

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/journal/resource"
)

// stackPaths knows the paths of a stack's files, and which of them lead to the same
// file. A path is recorded as it was written, with its links unresolved, since a link
// can be pointed elsewhere between runs. Sameness is asked of the file system each time.
//
// It is safe for concurrent use.
type stackPaths struct {
	mu sync.Mutex
	// recorded holds the paths that the stack had when the run began.
	recorded map[string]bool
	// lookalikes groups those by what their files look like. It is made when first needed.
	lookalikes map[appearance][]string
	// moved holds the wanted path of each file whose recorded path has become a link to it.
	moved map[string]string
	// kept holds the resource of each path that is recorded or written, and not yet
	// deleted. It is grouped by [nameOf], so that a delete need not look at every file.
	kept map[string]map[string]resource.Key
}

// appearance is the same for every path to a file, and for few other files.
type appearance struct{ size, modified int64 }

func appearanceOf(info fs.FileInfo) appearance {
	return appearance{size: info.Size(), modified: info.ModTime().UnixNano()}
}

func newStackPaths() *stackPaths {
	return &stackPaths{recorded: map[string]bool{}, moved: map[string]string{}, kept: map[string]map[string]resource.Key{}}
}

// recall notes a file that the journal has.
func (s *stackPaths) recall(path string, key resource.Key) {
	s.keep(path, key)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorded[path] = true
}

// recordedAs returns the recorded path that leads to the same file as path, or else path.
func (s *stackPaths) recordedAs(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recorded[path] || len(s.recorded) == 0 {
		return path
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return path
	}
	// Of several hard links, the one that path itself resolves to is the best match.
	candidates := s.recordedThatLookLike(info)
	i := slices.IndexFunc(candidates, func(recorded string) bool { return sameEntry(path, recorded) })
	if i < 0 {
		i = slices.IndexFunc(candidates, func(recorded string) bool { return sameFile(path, recorded) })
	}
	if i < 0 {
		return path
	}
	recorded := candidates[i]
	if isLink(recorded) {
		s.moved[recorded] = path
	}
	return recorded
}

func (s *stackPaths) recordedThatLookLike(info fs.FileInfo) []string {
	if s.lookalikes == nil {
		s.lookalikes = map[appearance][]string{}
		for _, path := range slices.Sorted(maps.Keys(s.recorded)) {
			if recorded, err := os.Stat(path); err == nil {
				group := appearanceOf(recorded)
				s.lookalikes[group] = append(s.lookalikes[group], path)
			}
		}
	}
	return s.lookalikes[appearanceOf(info)]
}

// movedTo returns where the file that was recorded at path is now.
func (s *stackPaths) movedTo(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted, ok := s.moved[path]; ok {
		return wanted
	}
	return path
}

// keep notes that a resource has, or is about to have, its file at path.
func (s *stackPaths) keep(path string, key resource.Key) {
	name := nameOf(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[name] == nil {
		s.kept[name] = map[string]resource.Key{}
	}
	s.kept[name][path] = key
}

// release notes that a resource is done with path, and reports whether another kept
// path still leads to the file. If two such resources are both deleted, the second
// is told that none does.
func (s *stackPaths) release(path string) (other resource.Key, shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.kept[nameOf(path)], path)
	return s.sharing(path)
}

// otherResourceAt returns the resource of another kept path that leads where path does.
func (s *stackPaths) otherResourceAt(path string) (other resource.Key, shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sharing(path)
}

func (s *stackPaths) sharing(path string) (other resource.Key, shared bool) {
	for keptPath, key := range s.kept[nameOf(path)] {
		if keptPath != path && sameEntry(path, keptPath) {
			return key, true
		}
	}
	return "", false
}

// nameOf returns the name that the file at path has in its folder. It is in lower
// case, since some file systems ignore case.
func nameOf(path string) string { return strings.ToLower(filepath.Base(followed(path))) }

// followed returns what path points to if it is a symbolic link, and else path.
func followed(path string) string {
	if !isLink(path) {
		return path
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return target
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// sameFile reports whether two paths lead to one file, through links of either kind.
func sameFile(a, b string) bool {
	infoA, err := os.Stat(a)
	if err != nil {
		return false
	}
	infoB, err := os.Stat(b)
	return err == nil && os.SameFile(infoA, infoB)
}

// sameEntry reports whether two paths lead to one name in one folder, so that removing
// the file under one removes it under the other. That is not so of hard links.
func sameEntry(a, b string) bool {
	return sameFile(a, b) && nameOf(a) == nameOf(b) && sameFile(filepath.Dir(followed(a)), filepath.Dir(followed(b)))
}
