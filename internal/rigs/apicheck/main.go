// Apicheck compares the module's exported API with that of a release, using apidiff, and
// fails if a program written against the release would no longer compile.
//
//	apicheck FILE                  compares with the API that FILE holds
//	apicheck -write -dir DIR FILE  stores the API of the module in DIR
//
// FILE is a zip archive with the export data of each package that a user can import.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

func main() {
	write := flag.Bool("write", false, "store the API instead of comparing it")
	dir := flag.String("dir", ".", "the module's `folder`")
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	run := compare
	if *write {
		run = store
	}
	if err := run(*dir, flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "apicheck:", err)
		os.Exit(1)
	}
}

// load returns the packages of the module in dir that a user can import.
func load(dir string) (*apidiff.Module, error) {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range listed {
		isInternal := slices.Contains(strings.Split(p.PkgPath, "/"), "internal")
		if p.Name != "main" && !isInternal {
			paths = append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no package to import", dir)
	}
	typed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(typed) > 0 {
		return nil, errors.New("the module does not compile")
	}
	module := &apidiff.Module{Path: listed[0].Module.Path}
	for _, p := range typed {
		module.Packages = append(module.Packages, p.Types)
	}
	return module, nil
}

func store(dir, file string) error {
	module, err := load(dir)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range module.Packages {
		entry, err := archive.Create(p.Path())
		if err != nil {
			return err
		}
		// With an empty file set, no path of this machine is stored.
		if err := gcexportdata.Write(entry, token.NewFileSet(), p); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(file, data.Bytes(), 0o644)
}

func read(file string) ([]*types.Package, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var stored []*types.Package
	imports := map[string]*types.Package{}
	for _, entry := range archive.File {
		data, err := fs.ReadFile(archive, entry.Name)
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), imports, entry.Name)
		if err != nil {
			return nil, err
		}
		stored = append(stored, p)
	}
	return stored, nil
}

func compare(dir, file string) error {
	released, err := read(file)
	if err != nil {
		return fmt.Errorf("read the released API: %w", err)
	}
	current, err := load(dir)
	if err != nil {
		return err
	}
	var breaks []string
	for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: current.Path, Packages: released}, current).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	if len(breaks) > 0 {
		slices.Sort(breaks)
		return fmt.Errorf("these changes break the released API; add to it instead:\n  %s", strings.Join(breaks, "\n  "))
	}
	return nil
}
