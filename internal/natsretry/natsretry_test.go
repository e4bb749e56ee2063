package natsretry

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestARequestIsGivenUpOnTimeWithTheServersLastWords(t *testing.T) {
	for want, request := range map[string]func(context.Context) (int, error){
		"run the command again": func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() },
		"no leader": func(context.Context) (int, error) {
			return 0, &jetstream.APIError{Code: 503, ErrorCode: codeUnavailable, Description: "no leader"}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := Do(t.Context(), &nats.Conn{}, request)
			if took := time.Since(start).Round(time.Second); !errors.Is(err, ErrUnanswered) || !strings.Contains(err.Error(), want) || took != patience {
				t.Errorf("after %s: %v", took, err)
			}
		})
	}
}
