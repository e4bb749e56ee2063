package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/natsserver"
)

func newServeCommand(a *app) *cobra.Command {
	var o natsserver.Options
	var page webFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a NATS server for events and shared state, and the web page",
		Long: `Serve runs a NATS server with JetStream, for a team that has none. Give its URL
to --nats for events, and to --state to share stacks. It syncs each write before
acknowledging it.

It listens on loopback unless told otherwise. Any other address needs a token
($RECKON_NATS_TOKEN or --nats-token-file) or --tls-client-ca.

It also serves a read-only web page of the stacks in --state, with a JSON API and
metrics, and sends a run-died event when it sees a run of theirs cut off. For
stacks that this server keeps, give its own URL to --state.`,
		Example: `  reckon serve
  reckon serve --state nats://127.0.0.1:4222
  reckon serve --listen :4222 --nats-token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), o, &page) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:4222", "the `address` to listen on; port 0 picks a free one")
	flags.StringVar(&o.Dir, "dir", "", "the `folder` that holds the streams; by default reckon-server in the user's state directory")
	flags.StringVar(&o.CertFile, "tls-cert", "", "the server's certificate `file`, which turns TLS on")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the key `file` of --tls-cert")
	flags.StringVar(&o.ClientCAFile, "tls-client-ca", "", "admit only clients with a certificate signed by an authority in this `file`")
	page.add(cmd)
	return cmd
}

func (a *app) serve(ctx context.Context, o natsserver.Options, page *webFlags) (err error) {
	o.Token, err = a.natsOptions("").ReadToken()
	if err != nil {
		return err
	}
	if o.Dir == "" {
		dir, err := store.DefaultDir()
		if err != nil {
			return errors.New("there is no home folder to keep the streams in; name a folder with --dir")
		}
		o.Dir = dir + "-server"
	}
	s, err := natsserver.Start(o)
	if errors.Is(err, natsserver.ErrNoAuthentication) {
		return fmt.Errorf("%w; set RECKON_NATS_TOKEN, or pass --nats-token-file or --tls-client-ca", err)
	}
	if err != nil {
		return err
	}
	defer s.Close()
	conn, err := s.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := relay.CreateStream(ctx, conn); err != nil {
		return err
	}
	stopAnnouncing := a.announceDeaths(ctx, conn)
	defer stopAnnouncing()
	return a.servePage(ctx, page, o, func(url, state string) error {
		doc := map[string]string{"url": s.URL(), "dir": o.Dir}
		text := fmt.Sprintf("NATS is listening on %s, with its streams in %s\n", s.URL(), o.Dir)
		if url != "" {
			doc["web"] = url
			text += fmt.Sprintf("The web page is at %s, showing the stacks in %s\n", url, state)
		}
		if a.json() {
			return a.printJSON(doc)
		}
		return a.print(text)
	})
}
