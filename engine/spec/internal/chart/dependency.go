package chart

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// complete returns a chart's files, with those that "helm dependency build" would add
// for the dependencies that charts/ lacks. Nothing is written to the chart's folder.
//
// folders lists the local charts that led to this one, and then its own folder. It is
// empty for a chart that was fetched.
func (f *Fetcher) complete(c *v2.Chart, folders []string) ([]*archive.BufferedFile, error) {
	var files []*archive.BufferedFile
	for _, file := range c.Raw {
		files = append(files, &archive.BufferedFile{Name: file.Name, Data: file.Data})
	}

	// One chart may be named twice, under two aliases, and is added once.
	added := map[[3]string]bool{}
	for i, d := range c.Metadata.Dependencies {
		vendored := slices.ContainsFunc(c.Dependencies(), func(sub *v2.Chart) bool { return sub.Name() == d.Name })
		identity := [3]string{d.Name, d.Repository, d.Version}
		if vendored || added[identity] {
			continue
		}
		added[identity] = true

		more, err := f.dependency(c, d, fmt.Sprintf("charts/%s-%d", path.Base(d.Name), i), folders)
		if err != nil {
			return nil, fmt.Errorf("its dependency %s: %w", d.Name, err)
		}
		files = append(files, more...)
	}
	return files, nil
}

// dependency returns the files of one dependency of c, under the name target.
func (f *Fetcher) dependency(c *v2.Chart, d *v2.Dependency, target string, folders []string) ([]*archive.BufferedFile, error) {
	if d.Repository == "" {
		return nil, errors.New("it is missing from charts/, and Chart.yaml gives it no repository; add one of the two")
	}
	if relative, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal {
		return f.localDependency(d, relative, target, folders)
	}

	at := Location{Ref: d.Name, Repo: d.Repository, Version: d.Version}
	for _, prefix := range []string{"@", "alias:"} {
		if name, ok := strings.CutPrefix(d.Repository, prefix); ok {
			at = Location{Ref: name + "/" + d.Name, Version: d.Version}
		}
	}
	version, err := lockedVersion(c, d)
	if err != nil {
		return nil, err
	}
	if version != "" {
		at.Version = version
		at.locked = true
	}
	data, err := f.fetch(at)
	if err != nil {
		return nil, err
	}
	return []*archive.BufferedFile{{Name: target + ".tgz", Data: data}}, nil
}

// lockedVersion returns the version that Chart.lock gives a dependency, or "".
func lockedVersion(c *v2.Chart, d *v2.Dependency) (string, error) {
	if c.Lock == nil {
		return "", nil
	}
	var stale error
	for _, locked := range c.Lock.Dependencies {
		if locked == nil || locked.Name != d.Name {
			continue
		}
		if d.Version == "" || chartutil.IsCompatibleRange(d.Version, locked.Version) {
			return locked.Version, nil
		}
		stale = fmt.Errorf("its version in Chart.lock is %s, and Chart.yaml asks for %s; bring Chart.lock up to date, or remove it", locked.Version, d.Version)
	}
	return "", stale
}

func (f *Fetcher) localDependency(d *v2.Dependency, folder, target string, folders []string) ([]*archive.BufferedFile, error) {
	if len(folders) == 0 {
		return nil, errors.New("it is missing from charts/, and a chart that was fetched may not read this machine's files; package the chart with it")
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(folders[len(folders)-1], folder)
	}
	if slices.ContainsFunc(folders, func(other string) bool { return sameFile(folder, other) }) {
		return nil, errors.New("it depends on itself; take one of these dependencies out")
	}
	loaded, err := loader.Load(folder)
	if err != nil {
		return nil, err
	}
	if d.Version != "" && !chartutil.IsCompatibleRange(d.Version, loaded.Metadata.Version) {
		return nil, fmt.Errorf("%s has version %s, and Chart.yaml asks for %s; change one of them", folder, loaded.Metadata.Version, d.Version)
	}
	files, err := f.complete(loaded, append(slices.Clip(folders), folder))
	for _, file := range files {
		file.Name = target + "/" + file.Name
	}
	return files, err
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
