package e2e

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reckon/reckon/internal/rigs/testpostgres"
)

// This file holds the commands by which a script judges from a real PostgreSQL.

func (s *script) postgres(ts *testscript.TestScript, _ []string) {
	s.need(ts, []string{"providers"})
	server := testpostgres.Start(s.t)
	s.servers = append(s.servers, server)
	ts.Setenv(fmt.Sprint("PORT", len(s.servers)), strconv.Itoa(server.Port))
	ts.Setenv("DBPASSWORD", testpostgres.Password)
}

// server returns the server that a script names by its number.
func (s *script) server(ts *testscript.TestScript, args []string) *testpostgres.Server {
	if len(args) == 0 {
		ts.Fatalf("name a server, by its number")
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 1 || number > len(s.servers) {
		ts.Fatalf("there is no server %s; start it with \"postgres\"", args[0])
	}
	return s.servers[number-1]
}

func (s *script) sql(ts *testscript.TestScript, args []string) {
	fmt.Fprintln(ts.Stdout(), s.server(ts, args).SQL("postgres", strings.Join(args[1:], " ")))
}

func (s *script) fill(ts *testscript.TestScript, args []string) {
	server := s.server(ts, args)
	for _, database := range args[1:] {
		server.SQL(database, "CREATE TABLE payments AS SELECT 42 AS amount")
	}
}

func (s *script) intact(ts *testscript.TestScript, args []string) {
	server := s.server(ts, args)
	for _, database := range args[1:] {
		if rows := server.SQL(database, "SELECT amount FROM payments"); rows != "42" {
			ts.Fatalf("the database %s holds %q", database, rows)
		}
	}
}

func (s *script) databases(ts *testscript.TestScript, args []string) {
	const query = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres' ORDER BY 1"
	got := strings.Join(strings.Fields(s.server(ts, args).SQL("postgres", query)), " ")
	if want := strings.Join(args[1:], " "); got != want {
		ts.Fatalf("server %s has the databases %q, not %q", args[0], got, want)
	}
}
