package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

func guard(o Options, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !o.knows(r.Host):
			http.Error(w, "this server does not go by that name; start it with --web-host to add one", http.StatusMisdirectedRequest)
		case o.Token == "" && !isLoopback(r.RemoteAddr):
			http.Error(w, "this server has no token, so it answers its own machine only", http.StatusForbidden)
		case o.Token != "" && !o.accepts(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="reckon"`)
			http.Error(w, "give the token as the password, with any user name, or as a bearer token", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knows refuses a name that another site could have pointed at this server. An IP
// address is no such name.
func (o Options) knows(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, notAnAddress := netip.ParseAddr(host)
	named := func(name string) bool { return strings.EqualFold(name, host) }
	return notAnAddress == nil || named("localhost") || slices.ContainsFunc(o.Hosts, named)
}

func isLoopback(remote string) bool {
	address, err := netip.ParseAddrPort(remote)
	return err == nil && address.Addr().IsLoopback()
}

func (o Options) accepts(r *http.Request) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		_, given, _ = r.BasicAuth()
	}
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(o.Token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
