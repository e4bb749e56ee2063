package terraform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// Prepare checks every draft against its provider's schema and validators, and
// marks its sensitive arguments secret. It configures no provider.
func (r *runtime) Prepare(ctx context.Context, drafts []*runtimes.Draft) error {
	byProvider := map[*provider][]*runtimes.Draft{}
	for _, d := range drafts {
		config := d.Config
		env, _ := resource.Reveal(config["env"]).(resource.Body)
		if resource.Contains[resource.Unknown](withUnknowns(env)) {
			config = resource.Body{"provider": config["provider"], "settings": config["settings"]}
		}
		if p, err := r.provider(config); err != nil {
			d.Problem = err
		} else {
			byProvider[p] = append(byProvider[p], d)
		}
	}
	var providers errgroup.Group
	providers.SetLimit(parallelLooks)
	for p, drafts := range byProvider {
		providers.Go(func() error {
			r.prepareAll(ctx, p, drafts)
			return context.Cause(ctx)
		})
	}
	err := providers.Wait()
	if r.env.Exclusive {
		r.pin()
	}
	return err
}

// pin adds the input's providers to the lock file. A checkout that cannot be
// written to can still be deployed from.
func (r *runtime) pin() {
	for _, in := range r.packages.all() {
		p := in.done.Load()
		if p != nil {
			if err := r.installer.Pin(*p); err != nil {
				r.env.Warn("", err.Error())
			}
		}
	}
}

// prepareAll prepares the drafts of one provider configuration. What is wrong with
// the provider itself is reported once, with the first of them.
func (r *runtime) prepareAll(ctx context.Context, p *provider, drafts []*runtimes.Draft) {
	first := drafts[0]
	running, err := p.running(ctx, false)
	if err != nil {
		first.Problem = err
		return
	}
	defer running.release()
	var calls errgroup.Group
	calls.SetLimit(parallelLooks)
	for _, d := range drafts {
		calls.Go(func() error {
			d.Problem = r.prepare(ctx, running, d)
			return nil
		})
	}
	_ = calls.Wait()
	first.Problem = errors.Join(r.checkSettings(ctx, p, running.process, first.Key), first.Problem)
}

func (r *runtime) checkSettings(ctx context.Context, p *provider, process *plugin.Process, key resource.Key) (err error) {
	_, done := r.about(ctx, key)
	defer done(&err)
	// The provider's own check waits for its configuration, as it may read the environment.
	if _, err := process.Schema.Settings.Decode(withUnknowns(p.settings)); err != nil {
		return fmt.Errorf("the settings of the provider %s: %w", p.address.Name, err)
	}
	return nil
}

func (r *runtime) prepare(ctx context.Context, running lease, d *runtimes.Draft) (err error) {
	ctx, done := r.about(ctx, d.Key)
	defer done(&err)
	k, err := running.kind(d.Type, d.Rules.ReadOnly)
	if err != nil {
		return err
	}
	d.Inputs = k.MarkSensitive(d.Inputs)
	if d.Inputs == nil {
		d.Inputs = resource.Body{}
	}
	r.secrets.Learn(d.Inputs)
	d.CheckPath = k.CheckPath
	_, err = k.configuration(ctx, withUnknowns(d.Inputs))
	return errors.Join(err, k.checkRules(d.Rules), checkRulesApply(r.env, d))
}

func (k kind) checkRules(rules resource.Rules) error {
	var faults []error
	if rules.DeclaredID != "" && rules.CreateFirst {
		faults = append(faults, errors.New("it declares its id, so its replacement cannot be created first; remove one of the two"))
	}
	for _, text := range slices.Concat(rules.IgnoreFields, rules.CreateOnlyFields) {
		if path, err := resource.ParsePath(text); err != nil {
			faults = append(faults, err)
		} else if k.Fields[path[0]] == nil {
			faults = append(faults, fmt.Errorf("the ignored field %s is not an attribute of %s", text, k.Name))
		}
	}
	return errors.Join(faults...)
}

// withUnknowns returns b revealed, with every text that holds a reference unknown.
func withUnknowns(b resource.Body) resource.Body {
	out, _ := resource.Rewrite(resource.Reveal(b), func(leaf any) (any, bool) {
		text, _ := leaf.(string)
		return resource.Unknown{}, strings.Contains(text, "${reckon:")
	})
	body, _ := out.(resource.Body)
	return body
}
