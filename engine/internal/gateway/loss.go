package gateway

import (
	"context"
	"fmt"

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
