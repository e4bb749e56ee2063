package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/web"
	"github.com/reckon/reckon/internal/natsserver"
	"github.com/reckon/reckon/internal/tokenfile"
	"github.com/reckon/reckon/snapshot"
)

// webSource is a workspace as a [web.Source].
type webSource struct{ workspace *workspace.Workspace }

func (s webSource) List(ctx context.Context) ([]string, error) { return s.workspace.Names(ctx) }

func (s webSource) Read(ctx context.Context, name string, read func(*snapshot.History) error) error {
	if err := store.CheckName(name); err != nil {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	err := useHistory(ctx, s.workspace, name, read)
	if _, isMissing := errors.AsType[*workspace.NoStackError](err); isMissing {
		return fmt.Errorf("stack %s: %w", name, fs.ErrNotExist)
	}
	return err
}

func (s webSource) Follow(ctx context.Context, name string, after uint64) iter.Seq2[events.Event, error] {
	return s.workspace.Follow(ctx, name, after)
}

const defaultWebAddress = "127.0.0.1:8420"

// webFlags say how serve offers the web page.
type webFlags struct {
	listen, tokenFile string
	hosts             []string
}

func (f *webFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "web", "", "the `address` of the web page, or off; by default "+defaultWebAddress+", or a free port if that is taken")
	flags.StringVar(&f.tokenFile, "web-token-file", "", "a `file` with the token that the page asks for ($RECKON_WEB_TOKEN)")
	addListFlag(flags, &f.hosts, "web-host", "a host `name` that the page answers to, besides localhost and IP addresses")
}

func (f *webFlags) options() (web.Options, error) {
	o := web.Options{Token: os.Getenv("RECKON_WEB_TOKEN"), Hosts: f.hosts}
	if f.tokenFile != "" {
		var err error
		o.Token, err = tokenfile.Read("web", f.tokenFile)
		if err != nil {
			return o, err
		}
	}
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(f.listen, defaultWebAddress))
	if err != nil {
		return o, fmt.Errorf("--web: %w; give a host and port, such as %s", err, defaultWebAddress)
	}
	othersCanReach := !address.IP.IsLoopback() || len(f.hosts) > 0
	if othersCanReach && o.Token == "" {
		return o, errors.New("a web page that other machines can reach needs a token; set RECKON_WEB_TOKEN or pass --web-token-file")
	}
	return o, nil
}

// servePage serves the web page until ctx ends, with the certificate of the NATS
// server if that has one. It calls ready with the page's URL, which is empty if
// it is off, and the state that it shows.
func (a *app) servePage(ctx context.Context, f *webFlags, nats natsserver.Options, ready func(url, state string) error) error {
	if f.listen == "off" {
		err := ready("", "")
		if err == nil {
			<-ctx.Done()
		}
		return err
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	ws, err := workspace.Open(a.workspaceOptions())
	if err != nil {
		return err
	}
	defer ws.Close()
	options.State = a.stateArgument()
	if options.State != "" && !store.IsURL(options.State) {
		options.State = ws.String() // The page's reader is in another folder.
	}
	listener, err := net.Listen("tcp", cmp.Or(f.listen, defaultWebAddress))
	if err != nil && f.listen == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return fmt.Errorf("serve the web page: %w; name another address with --web", err)
	}
	defer listener.Close()
	s := &http.Server{Handler: web.NewHandler(webSource{ws}, options), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	// The server would log each client that distrusts its certificate, and that client says so itself.
	s.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	stopWatching := context.AfterFunc(ctx, func() { _ = s.Close() })
	defer stopWatching()
	scheme := "http"
	serve := s.Serve
	if nats.CertFile != "" {
		scheme = "https"
		serve = func(l net.Listener) error { return s.ServeTLS(l, nats.CertFile, nats.KeyFile) }
	}
	if err := ready(scheme+"://"+listener.Addr().String(), ws.String()); err != nil {
		return err
	}
	err = serve(listener)
	if !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the web page: %w", err)
	}
	return nil
}
