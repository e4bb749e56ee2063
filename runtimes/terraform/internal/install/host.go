package install

import (
	"context"
	"slices"
)

// This file chooses the registry of a provider whose address names none. That is OpenTofu's,
// since the terms of Terraform's allow downloads only for use with Terraform. The two can
// have different builds of one version, so a package that is pinned or at hand under
// Terraform's host stays in use.

// chooseHost returns the address under which a provider is looked for and pinned.
func (in Installer) chooseHost(ctx context.Context, a Address, pinned lock) Address {
	if !a.Hostless {
		return a
	}
	both := []Address{a.at(TerraformRegistry), a.at(OpenTofuRegistry)}
	for _, candidate := range both {
		if _, isPinned := pinned.Providers[candidate.String()]; isPinned {
			return candidate
		}
	}
	for _, candidate := range both {
		if in.isAtHand(candidate) {
			return candidate
		}
	}
	if isURL(in.Mirror) {
		if _, err := in.web().fromMirror(ctx, in.Mirror, both[0]); err == nil {
			return both[0]
		}
	}
	return both[1]
}

// isAtHand reports whether a provider can be installed without a download.
func (in Installer) isAtHand(a Address) bool {
	if in.Mirror != "" && !isURL(in.Mirror) {
		if exists(a.unpacked(in.Mirror)) || exists(a.packed(in.Mirror)) {
			return true
		}
	}
	cache, err := in.cacheDir()
	return err == nil && exists(a.unpacked(cache))
}

// fromEitherRegistry finds a provider that only the lock file places at Terraform's registry.
// It is taken from OpenTofu's if that has the very archive which was pinned.
func (w web) fromEitherRegistry(ctx context.Context, a Address, pinned pin) (offer, error) {
	o, err := w.fromRegistry(ctx, a.at(OpenTofuRegistry))
	if err == nil && slices.Contains(pinned.Archives, o.hashes[0]) {
		return o, nil
	}
	return w.fromRegistry(ctx, a)
}
