package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/journal"
)

// addNATSFlags adds the credentials for --nats and for a --state in NATS. None
// takes a secret itself, which other users could read in the list of processes.
func (a *app) addNATSFlags(flags *pflag.FlagSet) {
	o := &a.natsAuth
	flags.StringVar(&o.CredentialsFile, "nats-creds", "", "a NATS credentials `file` ($RECKON_NATS_CREDS)")
	flags.StringVar(&o.NKeyFile, "nats-nkey", "", "a `file` with a NATS user's NKey seed ($RECKON_NATS_NKEY)")
	flags.StringVar(&o.TokenFile, "nats-token-file", "", "a `file` with a NATS token; $RECKON_NATS_TOKEN holds the token itself")
	flags.StringVar(&o.CAFile, "nats-ca", "", "a `file` with the authorities that sign the NATS server's certificate ($RECKON_NATS_CA)")
	flags.StringVar(&o.CertFile, "nats-cert", "", "the client's certificate `file`, for mutual TLS ($RECKON_NATS_CERT)")
	flags.StringVar(&o.KeyFile, "nats-key", "", "the key `file` of --nats-cert ($RECKON_NATS_KEY)")
}

// natsOptions returns how to reach the NATS server at url.
func (a *app) natsOptions(url string) natsconn.Options {
	o := a.natsAuth
	o.URL = url
	for variable, value := range map[string]*string{
		"RECKON_NATS_CREDS": &o.CredentialsFile, "RECKON_NATS_NKEY": &o.NKeyFile, "RECKON_NATS_TOKEN": &o.Token,
		"RECKON_NATS_CA": &o.CAFile, "RECKON_NATS_CERT": &o.CertFile, "RECKON_NATS_KEY": &o.KeyFile,
	} {
		*value = cmp.Or(*value, os.Getenv(variable))
	}
	return o
}

// relayConfig says how a stack's events get to --nats.
func (a *app) relayConfig(stack string, log journal.Log) relay.Config {
	return relay.Config{Stack: stack, Log: log, NATS: a.natsOptions(a.nats), Warn: func(err error) { a.warnf("%v", err) }}
}

// relayEvents stores a run's events in NATS. A server that is down only earns a
// warning, but options that could never work are refused before the run.
func relayEvents(ctx context.Context, a *app, s *openStack) (func(events.Event), error) {
	if a.nats == "" || !s.stored.Exclusive {
		return nil, nil
	}
	config := a.relayConfig(s.name, s.stored.Log)
	if err := config.NATS.Validate(); err != nil {
		return nil, err
	}
	r := relay.Start(config)
	s.closers = append(s.closers, func() error {
		if err := r.Close(ctx); err != nil {
			a.warnf("not every event was sent: %v; the next run, or 'reckon relay -s %s', sends the rest", err, s.name)
		}
		return nil
	})
	return r.Observe, nil
}
