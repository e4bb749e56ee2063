package transform

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// complete is a runtime with every optional ability, as the Kubernetes one is.
type complete interface {
	runtimes.Runtime
	runtimes.Preparer
	runtimes.Identifier
	runtimes.Waiter
	runtimes.Finisher
	runtimes.DeleteChecker
	runtimes.Importer
	runtimes.Describer
	io.Closer
}

// OnSend returns the Kubernetes runtime's factory with patchers that change what is
// sent, and not what is recorded. An object whose input and live version are as
// the journal has them is not written, whatever the patchers would now do to it.
func OnSend(kubernetes runtimes.Factory, patchers ...Patcher) runtimes.Factory {
	if len(patchers) == 0 {
		return kubernetes
	}
	return func(env runtimes.Env) (runtimes.Runtime, error) {
		inner, err := kubernetes(env)
		if err != nil {
			return nil, err
		}
		all, ok := inner.(complete)
		if !ok {
			return nil, fmt.Errorf("patch what %T sends: only the Kubernetes runtime takes patchers", inner)
		}
		return sender{all, patchers}, nil
	}
}

type sender struct {
	complete
	patchers []Patcher
}

func (s sender) patch(o *runtimes.Instance) (err error) {
	if o.Inputs == nil || resource.Contains[resource.Unknown](o.Inputs) {
		return nil // it is planned again once its values are known
	}
	head := manifest.HeadOf(o.Inputs)
	for _, p := range s.patchers {
		o.Inputs, err = p.Patch(o.Inputs)
		if err != nil {
			return err
		}
	}
	if manifest.HeadOf(o.Inputs) != head {
		return errors.New("a patcher changed the object's kind or name, which only a transformer may do")
	}
	return nil
}

func (s sender) Plan(ctx context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	if err := s.patch(&c.New); err != nil {
		return runtimes.Verdict{}, err
	}
	return s.complete.Plan(ctx, c)
}

func (s sender) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	if err := s.patch(&c.New); err != nil {
		return runtimes.Live{}, err
	}
	return s.complete.Apply(ctx, c)
}

func (s sender) Finish(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	if err := s.patch(&o); err != nil {
		return runtimes.Live{}, err
	}
	return s.complete.Finish(ctx, o)
}
