package terraform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

const recordFormat = 1

// record is what is kept of an object beside its outputs. It is stored as one
// secret JSON text, under "record" in the object's Private.
type record struct {
	Format int `json:"format"`
	// Provider is the address and version of the provider that wrote the state.
	Provider      string `json:"provider,omitempty"`
	SchemaVersion int64  `json:"schemaVersion"`
	Private       []byte `json:"private,omitempty"`
	// State is the state in the provider's JSON form. It is left out when the
	// outputs say the same, which they do unless the state carries its own types or a stamp.
	State json.RawMessage `json:"state,omitempty"`
	// Identity is the provider's own name for the object, for the types that have one.
	IdentityVersion int64           `json:"identityVersion,omitempty"`
	Identity        json.RawMessage `json:"identity,omitempty"`
	// Tainted is another tool's mark, on its way to Import. It is never stored.
	Tainted bool `json:"tainted,omitempty"`
	// Parts goes the same way. It holds the texts of each object that is attached to this one.
	Parts [][]string `json:"parts,omitempty"`
}

func (rec record) body() (resource.Body, error) {
	rec.Format = recordFormat
	text, err := json.Marshal(rec)
	return resource.Body{"record": resource.NewSecret(string(text))}, err
}

func readRecord(private resource.Body) (rec record, err error) {
	text, ok := resource.Reveal(private["record"]).(string)
	if !ok {
		return rec, errors.New("no state is recorded for it; forget it, and import it by its id")
	}
	err = json.Unmarshal([]byte(text), &rec)
	if rec.Format > recordFormat {
		return rec, fmt.Errorf("its state has format %d, and this reckon reads up to %d; upgrade reckon", rec.Format, recordFormat)
	}
	return rec, err
}

// recorded returns the state that the journal holds of o, in the provider's
// present schema.
func (k kind) recorded(ctx context.Context, o runtimes.Instance) (plugin.State, error) {
	rec, err := readRecord(o.Private)
	if err != nil {
		return plugin.State{}, err
	}
	if rec.SchemaVersion > k.Version {
		return plugin.State{}, fmt.Errorf("its state has schema version %d, and %s knows only up to %d; use a newer version of the provider",
			rec.SchemaVersion, k.provider.address, k.Version)
	}
	if rec.State == nil {
		rec.State, err = json.Marshal(resource.Reveal(o.Outputs))
		if err != nil {
			return plugin.State{}, err
		}
	}
	state := plugin.State{Private: rec.Private}
	state.Identity, err = k.recordedIdentity(ctx, rec)
	if err != nil {
		return state, fmt.Errorf("read its identity of version %d: %w", rec.IdentityVersion, err)
	}
	if rec.Provider == k.provider.address.String() && rec.SchemaVersion == k.Version {
		state.Value, err = ctyjson.Unmarshal(rec.State, k.Block.Type)
		if err == nil {
			return state, nil
		}
	}
	state.Value, err = k.process.Upgrade(ctx, k.Type, rec.SchemaVersion, rec.State)
	if err != nil {
		return state, fmt.Errorf("upgrade its state from schema version %d: %w", rec.SchemaVersion, err)
	}
	if state.Value.IsNull() {
		return state, fmt.Errorf("the provider gave nothing when asked to upgrade its state from schema version %d", rec.SchemaVersion)
	}
	return state, nil
}

// recordedIdentity gives none where the provider is too old for the recorded one,
// since a read then finds it again.
func (k kind) recordedIdentity(ctx context.Context, rec record) (cty.Value, error) {
	switch {
	case k.Identity == nil || rec.Identity == nil || rec.IdentityVersion > k.Identity.Version:
		return cty.NilVal, nil
	case rec.IdentityVersion < k.Identity.Version:
		return k.process.UpgradeIdentity(ctx, k.Type, rec.IdentityVersion, rec.Identity)
	}
	return ctyjson.Unmarshal(rec.Identity, k.Identity.Type)
}

// live returns a state as the engine keeps it. inputs and earlier, the object's
// last outputs, say what else is secret.
func (k kind) live(state plugin.State, inputs, earlier resource.Body) (runtimes.Live, error) {
	if state.Value.IsNull() {
		return runtimes.Live{Presence: runtimes.Absent}, nil
	}
	live := runtimes.Live{Presence: runtimes.Present, Outputs: k.outputs(state.Value, inputs, earlier), Shape: schema.ShapeOf(state.Value)}
	k.provider.runtime.secrets.Learn(live.Outputs)
	live.ID, _ = live.Outputs["id"].(string) // an id that is secret stays in the outputs
	if k.Data {
		return live, nil
	}
	rec := record{Provider: k.provider.address.String(), SchemaVersion: k.Version, Private: state.Private}
	var err error
	if k.Block.Type.HasDynamicTypes() || k.stampOn(state.Value) != "" {
		rec.State, err = ctyjson.Marshal(state.Value, k.Block.Type)
		if err != nil {
			return live, err
		}
	}
	if !state.Identity.IsNull() {
		rec.IdentityVersion = k.Identity.Version
		rec.Identity, err = ctyjson.Marshal(cty.UnknownAsNull(state.Identity), k.Identity.Type)
		if err != nil {
			return live, err
		}
	}
	live.Private, err = rec.body()
	return live, err
}

// refreshed reads a recorded object.
func (k kind) refreshed(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	known, err := k.recorded(ctx, o)
	if err != nil {
		return runtimes.Live{}, err
	}
	state, err := k.process.Read(ctx, k.Type, known)
	if err != nil {
		return runtimes.Live{}, err
	}
	if state.Value.IsNull() {
		k.disown(o.ID)
	}
	live, err := k.live(state, o.Inputs, o.Outputs)
	live.Volatile = k.Retired(o.Inputs)
	if live.Presence == runtimes.Present && o.Inputs != nil && resource.Equal(schema.Body(k.withoutStamp(state.Value)), o.Outputs) {
		live.Outputs = o.Outputs // with the same marks, so that nothing shows as drift
	}
	return live, err
}
