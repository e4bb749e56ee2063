package terraform

import (
	"context"
	"errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// about starts work on one resource. The context sends warnings to the user, each
// once, and done masks the secrets in the work's error.
func (r *runtime) about(ctx context.Context, key resource.Key) (_ context.Context, done func(*error)) {
	release := r.log.hold()
	ctx = plugin.WithWarnings(ctx, func(d plugin.Diagnostic) {
		if _, first := r.warned.keep(d.String(), struct{}{}); first {
			r.env.Warn(key, r.secrets.Redact(d.String()))
		}
	})
	return ctx, func(err *error) {
		release()
		if *err != nil {
			*err = &maskedError{*err, r.secrets.Redact((*err).Error())}
		}
	}
}

type maskedError struct {
	cause error
	text  string
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

func refused(err error) error {
	if err == nil {
		return nil
	}
	return runtimes.Refused(err)
}

// answered reports whether err is the provider's own answer, not the lack of one.
func answered(err error) bool {
	_, ok := errors.AsType[plugin.Diagnostics](err)
	return ok
}
