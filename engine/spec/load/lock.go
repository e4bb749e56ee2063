package load

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/lock"
	"github.com/reckon/reckon/engine/spec/project"
)

// readPinned reads the project's sources at the versions that its lock file pins, and
// pins each chart that is fetched for the first time.
func (f *files) readPinned(ctx context.Context) {
	if !f.project.OnDisk() {
		f.readSources(ctx)
		return
	}
	path := f.project.Path(lock.FileName)
	f.fetcher.Lock, f.unreadable = lock.Open(path)
	if f.unreadable != nil {
		return
	}
	f.readSources(ctx)
	if len(f.fetcher.Added) == 0 {
		return
	}
	if err := addPins(path, f.fetcher.Added); err != nil {
		f.warnings.Addf(spec.Pos{File: path}, "", "the charts that were fetched are not pinned, so the next run may find other versions: %v", err)
	}
}

// addPins reads the file again, since another run may have added to it meanwhile.
func addPins(path string, pins []lock.Pin) error {
	file, err := lock.Open(path)
	if err != nil {
		return err
	}
	for _, pin := range pins {
		file.Set(pin)
	}
	return file.Save()
}

// Pinned is a chart that [Update] has pinned.
type Pinned struct {
	Chart string `json:"chart"`
	Repo  string `json:"repo,omitempty"`
	// Range is the version or the range that is asked for.
	Range string `json:"range,omitempty"`
	// Was is the version that was pinned before, if one was.
	Was     string `json:"was,omitempty"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Changed says that the version or the digest is new.
	Changed bool `json:"changed"`
}

// Update pins the charts of a project to the newest versions in their ranges, and
// writes reckon.lock. It covers options.Stack, or if that is empty every stack that
// the project names. With options.Sources it moves only the charts of those sources.
// An update of everything also drops the pins that nothing asks for.
func Update(ctx context.Context, options Options) ([]Pinned, error) {
	if options.Project == nil || !options.Project.OnDisk() {
		return nil, errors.New("only the sources of a project are pinned, and there is no " + project.FileName + " here; name one with --project")
	}
	file, err := lock.Open(options.Project.Path(lock.FileName))
	if err != nil {
		return nil, err
	}

	fresh := &lock.File{}
	complete := options.Stack == "" && len(options.Sources) == 0
	for _, stack := range stacksToUpdate(options) {
		f := newFiles(Options{Stack: stack, Project: options.Project, Sources: options.Sources, Config: options.Config, PlainHTTP: options.PlainHTTP})
		if f.unreadable != nil {
			return nil, f.unreadable
		}
		f.fetcher.Lock = fresh
		f.chartsOnly = true
		for i, s := range f.project.Sources {
			// The stacks that a glob matches may have settings that it lacks itself.
			_, _, err := f.fillSource(s)
			if err != nil && strings.ContainsAny(stack, "*?[") {
				complete = false
			} else if f.chosen(s.Name) {
				f.readSource(ctx, s, f.project.Pos("sources", strconv.Itoa(i)))
			}
		}
		if err := cmp.Or(ctx.Err(), f.problems.Err()); err != nil {
			return nil, err
		}
	}

	pinned := []Pinned{}
	for _, pin := range fresh.Pins {
		old, _ := file.Find(pin.Request)
		pinned = append(pinned, Pinned{
			Chart: pin.Chart, Repo: pin.Repo, Range: pin.Range, Was: old.Version, Version: pin.Version, Digest: pin.Digest, Changed: old != pin,
		})
		file.Set(pin)
	}
	if len(file.Pins) == 0 {
		return pinned, nil
	}
	if complete {
		file.Pins = fresh.Pins
	}
	return pinned, file.Save()
}

// stacksToUpdate lists stacks by name. A glob stands for the stacks that it matches.
func stacksToUpdate(options Options) []string {
	if options.Stack != "" {
		return []string{options.Stack}
	}
	stacks := slices.Sorted(maps.Keys(options.Project.Stacks))
	name := options.Project.Stack("")
	if name != "" || len(stacks) == 0 {
		stacks = append(stacks, name)
	}
	return stacks
}
