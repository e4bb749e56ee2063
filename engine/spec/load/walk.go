package load

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
)

const chartFile = "Chart.yaml"

// walker finds what the paths of one part hold.
type walker struct {
	*files
	part *part
	// seen keeps a link from leading to a file twice, or round in a circle.
	seen map[string]bool
	// names are the plain files, which are parsed together at the end.
	names []string
	found int
}

func (w *walker) visit(ctx context.Context, name string) {
	address, _, _ := strings.Cut(name, "?")
	if strings.HasPrefix(name, "oci://") || strings.HasSuffix(address, ".tgz") || strings.HasSuffix(address, ".tar.gz") {
		w.openChart(w.part, chart.Location{Ref: name}, true)
		return
	}
	info, err := os.Stat(name)
	base := filepath.Base(name)
	switch {
	case name == stdinName || isURL(name) || err != nil: // reading it says what is wrong
		w.names = append(w.names, name)
	case info.IsDir():
		before := w.found
		again := w.seen[canonical(name)]
		w.folder(ctx, name, true)
		if w.found == before && !again {
			w.problems.Addf(spec.Pos{File: name}, "", "the folder holds no .yaml, .yml or .json file; add one, or leave the folder out")
		}
	case base == chartFile || isKustomization(base):
		w.folder(ctx, filepath.Dir(name), true)
	case base == project.FileName:
		w.problems.Addf(spec.Pos{File: name}, "", "this is a project file, not an input; name it with --project, or run reckon in its folder with no -f")
	default:
		w.seen[canonical(name)] = true
		w.names = append(w.names, name)
	}
}

func (w *walker) folder(ctx context.Context, dir string, top bool) {
	resolved := canonical(dir)
	if w.seen[resolved] || ctx.Err() != nil {
		return
	}
	w.seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.problems.Addf(spec.Pos{File: dir}, "", "%v", cause(err))
	}
	for _, e := range entries {
		if e.Name() == chartFile {
			w.found++
			w.openChart(w.part, chart.Location{Ref: dir}, top)
			return
		}
	}
	for _, e := range entries {
		if isKustomization(e.Name()) {
			w.found++
			w.kustomize(ctx, filepath.Join(dir, e.Name()))
			return
		}
	}
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		target := filepath.Join(resolved, e.Name())
		isDir := e.IsDir()
		if e.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(name)
			target = canonical(name)
			isDir = err == nil && info.IsDir()
		}
		switch {
		case isDir && !strings.HasPrefix(e.Name(), "."):
			w.folder(ctx, name, false)
		case !isDir && isManifest(e.Name()):
			w.found++
			if !w.seen[target] {
				w.seen[target] = true
				w.names = append(w.names, name)
			}
		}
	}
}

// isManifest passes over what macOS and editors leave beside a file, and over the
// files that configure reckon and SOPS.
func isManifest(name string) bool {
	litter := strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
	configures := name == project.FileName || name == ".sops.yaml"
	return !litter && !configures && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (w *walker) kustomize(ctx context.Context, file string) {
	k := w.files.kustomize(ctx, file, false)
	w.report(k.problems, k.warnings)
	if k.unsteady {
		w.part.unsteady = append(w.part.unsteady, k)
	} else {
		w.part.documents = append(w.part.documents, k.documents...)
	}
}

func (w *walker) parse(ctx context.Context) {
	if slices.Contains(w.names, stdinName) {
		w.names = slices.DeleteFunc(w.names, func(name string) bool { return name == stdinName })
		file := w.files.parse(ctx, stdinName)
		w.add(file, ".")
		if len(file.Documents) == 0 && w.problems == nil { // the command before the pipe may have failed
			w.problems.Addf(spec.Pos{File: stdinLabel}, "", "it is empty, and an empty input never prunes a stack; check the command that feeds it")
		}
	}
	results := make([]document.File, len(w.names))
	parallel.Each(len(w.names), runtime.GOMAXPROCS(0), func(i int) error {
		results[i] = w.files.parse(ctx, w.names[i])
		return nil
	})
	for i, file := range results {
		if isURL(w.names[i]) {
			w.add(file, ".")
		} else {
			w.add(file, filepath.Dir(w.names[i]))
		}
	}
}

func (w *walker) add(file document.File, dir string) {
	w.report(file.Problems, file.Warnings)
	dir = absolute(dir)
	for _, doc := range file.Documents {
		next := parsed{Node: doc, dir: dir}
		if resource.Contains[resource.Secret](doc.Value) {
			// The first passes have to read it, so its secrets are marked again after them.
			next.Node = doc.With(resource.Reveal(doc.Value))
			next.secrets = []resource.Body{manifest.Map(doc.Value)}
		}
		w.part.documents = append(w.part.documents, next)
	}
}
