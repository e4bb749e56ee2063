package main

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/events/natsconn"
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
	o.CredentialsFile = cmp.Or(o.CredentialsFile, os.Getenv("RECKON_NATS_CREDS"))
	o.NKeyFile = cmp.Or(o.NKeyFile, os.Getenv("RECKON_NATS_NKEY"))
	o.Token = cmp.Or(o.Token, os.Getenv("RECKON_NATS_TOKEN"))
	o.CAFile = cmp.Or(o.CAFile, os.Getenv("RECKON_NATS_CA"))
	o.CertFile = cmp.Or(o.CertFile, os.Getenv("RECKON_NATS_CERT"))
	o.KeyFile = cmp.Or(o.KeyFile, os.Getenv("RECKON_NATS_KEY"))
	return o
}
