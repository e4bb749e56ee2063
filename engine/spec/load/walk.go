package load

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/internal/parallel"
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
	switch base := filepath.Base(name); {
	case name == stdinName || isURL(name) || err != nil: // reading it says what is wrong
		w.names = append(w.names, name)
	case info.IsDir():
		before, again := w.found, w.seen[canonical(name)]
		if w.folder(ctx, name, true); w.found == before && !again {
			w.problems.Addf(spec.Pos{File: name}, "", "the folder holds no .yaml, .yml or .json file; add one, or leave the folder out")
		}
	case base == chartFile || slices.Contains(konfig.RecognizedKustomizationFileNames(), base):
		w.folder(ctx, filepath.Dir(name), true)
	case base == project.FileName:
		w.problems.Addf(spec.Pos{File: name}, "", "this is a project file, not an input; name it with --project, or run reckon in its folder with no -f")
	default:
		w.seen[canonical(name)], w.names = true, append(w.names, name)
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
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), e.Name()) {
			w.found++
			w.kustomize(filepath.Join(dir, e.Name()))
			return
		}
	}
	for _, e := range entries {
		name, target, isDir := filepath.Join(dir, e.Name()), filepath.Join(resolved, e.Name()), e.IsDir()
		if e.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(name)
			target, isDir = canonical(name), err == nil && info.IsDir()
		}
		switch {
		case isDir && !strings.HasPrefix(e.Name(), "."):
			w.folder(ctx, name, false)
		case !isDir && isManifest(e.Name()):
			if w.found++; !w.seen[target] {
				w.seen[target], w.names = true, append(w.names, name)
			}
		}
	}
}

// isManifest passes over what macOS and editors leave beside a file.
func isManifest(name string) bool {
	litter := strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
	return !litter && name != project.FileName && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (w *walker) kustomize(file string) {
	pos, dir := spec.Pos{File: file}, filepath.Dir(file)
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		w.problems.Addf(pos, "", "%v", err)
		return
	}
	for _, r := range built.Resources() {
		text, err := r.AsYAML()
		if err != nil {
			w.problems.Addf(pos, r.GetName(), "%v", err)
			continue
		}
		result := document.Parse(file, text)
		w.problems = append(w.problems, result.Problems...)
		for _, doc := range result.Documents {
			w.part.documents = append(w.part.documents, parsed{document.At(pos, doc.Value), absolute(dir)})
		}
	}
}

func (w *walker) parse(ctx context.Context) {
	if slices.Contains(w.names, stdinName) {
		w.names = slices.DeleteFunc(w.names, func(name string) bool { return name == stdinName })
		docs := w.documents(ctx, stdinName)
		if len(docs) == 0 && w.problems == nil { // the command before the pipe may have failed
			w.problems.Addf(spec.Pos{File: stdinLabel}, "", "it is empty, and an empty input never prunes a stack; check the command that feeds it")
		}
		w.add(docs, ".")
	}
	results := make([]document.File, len(w.names))
	parallel.Each(len(w.names), runtime.GOMAXPROCS(0), func(i int) error {
		results[i] = w.files.parse(ctx, w.names[i])
		return nil
	})
	for i, file := range results {
		w.problems, w.warnings = append(w.problems, file.Problems...), append(w.warnings, file.Warnings...)
		if isURL(w.names[i]) {
			w.add(file.Documents, ".")
		} else {
			w.add(file.Documents, filepath.Dir(w.names[i]))
		}
	}
}

func (w *walker) add(docs []document.Node, dir string) {
	dir = absolute(dir)
	for _, doc := range docs {
		w.part.documents = append(w.part.documents, parsed{doc, dir})
	}
}
