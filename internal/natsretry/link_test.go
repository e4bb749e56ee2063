package natsretry

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
)

func TestAWaitLastsWhileDataArrivesAndASilentServerIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const transfer = time.Minute
		watched := &link{}
		client, server := net.Pipe()
		go func() {
			for range transfer / time.Second {
				time.Sleep(time.Second)
				_, _ = server.Write(make([]byte, 2*leastTransfer))
			}
		}()
		readErr := make(chan error, 1)
		go func() {
			_, err := io.Copy(io.Discard, watchedConn{Conn: client, link: watched})
			readErr <- err
		}()

		start := time.Now()
		ctx, cancel := UntilStalled(t.Context(), &nats.Conn{Opts: nats.Options{CustomDialer: watched}}, firstTimeout)
		defer cancel()
		<-ctx.Done()
		if waited := time.Since(start); waited < transfer || waited > transfer+2*firstTimeout {
			t.Errorf("the wait ended after %s", waited)
		}
		err := <-readErr
		if waited := time.Since(start); !errors.Is(err, os.ErrDeadlineExceeded) || waited != transfer+longestSilence {
			t.Errorf("the connection ended after %s with %v", waited, err)
		}
	})
}
