package gateway

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/settings"
	"github.com/reckon/reckon/runtimes"
)

// This file holds the calls that tell what a delete would lose.

// DataIn says what data an object holds, as far as its runtime knows.
func (g *Gateway) DataIn(name string, o runtimes.Instance) (data runtimes.Data, err error) {
	keeper, ok := optional[runtimes.DataKeeper](g, name)
	if !ok {
		return data, nil
	}
	err = g.protect(name, func() error {
		data = keeper.DataIn(o)
		return nil
	})
	return data, err
}

// Aliases returns the names by which an object is known to be the same thing as another.
func (g *Gateway) Aliases(ctx context.Context, name string, o runtimes.Instance) ([]planner.Alias, error) {
	var names []string
	if aliaser, ok := optional[runtimes.Aliaser](g, name); ok {
		_, err := g.retry(ctx, name, o.Key, func() (err error) {
			names, err = aliaser.Aliases(ctx, o)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Key, err)
		}
	}
	if o.Rules.DeclaredID != "" {
		names = append(names, "declared id "+o.Rules.DeclaredID)
	}
	address := o.Location + g.Layout(name).Address(o.Config)
	aliases := make([]planner.Alias, len(names))
	for i, alias := range names {
		aliases[i] = planner.Alias{Kind: planner.Kind{Runtime: name, Type: o.Type}, Address: address, Name: alias}
	}
	return aliases, nil
}

// FileOf returns the file on this machine that an object is or is to be, if it is one.
// Its path is absolute, and the links in it are followed as far as they exist.
func (g *Gateway) FileOf(name string, o runtimes.Instance) planner.File {
	var path string
	if holder, ok := optional[runtimes.FileHolder](g, name); ok {
		g.ask(name, o.Key, func() { path = holder.FileOf(o) })
	}
	if path == "" {
		return planner.File{}
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return planner.File{Kind: planner.Kind{Runtime: name, Type: o.Type}, Path: path}
}

// HoldsFiles reports whether any of a runtime's objects can be a file.
func (g *Gateway) HoldsFiles(name string) bool {
	_, ok := optional[runtimes.FileHolder](g, name)
	return ok
}

// Layout returns where a runtime's Configs hold their settings, or nil if they have none.
func (g *Gateway) Layout(name string) (layout settings.Layout) {
	if configurable, ok := optional[runtimes.Configurable](g, name); ok {
		g.ask(name, "", func() { layout = configurable.SettingFields() })
	}
	return layout
}

// ChecksDeletes reports whether a runtime has anything to say in CheckDeletes.
func (g *Gateway) ChecksDeletes(name string) bool {
	_, ok := optional[runtimes.DeleteChecker](g, name)
	return ok
}

// CheckDeletes asks a runtime whether its deletes would take anything else along.
func (g *Gateway) CheckDeletes(ctx context.Context, name string, deleted, kept []runtimes.Instance) error {
	checker, ok := optional[runtimes.DeleteChecker](g, name)
	if !ok {
		return nil
	}
	return g.protect(name, func() error { return checker.CheckDeletes(ctx, deleted, kept) })
}
