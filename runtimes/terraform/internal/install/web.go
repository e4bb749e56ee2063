package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// The limits on requests.
const (
	maxDocument     = 8 << 20
	documentTimeout = time.Minute
	archiveTimeout  = 30 * time.Minute
	maxRedirects    = 10
	// retries is how often a request is repeated after a 429, a 5xx or no answer.
	retries = 2
)

var errNotFound = errors.New("404 Not Found")

// web fetches over HTTPS, or over HTTP from this machine.
type web struct{ client *http.Client }

// tokenFor returns the bearer token for a host, from the variable that Terraform
// and OpenTofu also read.
func tokenFor(host string) string {
	want := (&url.URL{Host: host}).Hostname()
	for _, variable := range os.Environ() {
		name, token, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(name, "TF_TOKEN_"); ok && strings.EqualFold(strings.NewReplacer("__", "-", "_", ".").Replace(name), want) {
			return token
		}
	}
	return ""
}

// shown is a URL without the parts that may hold credentials.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.Path }

func checkScheme(u *url.URL) error {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "https" || u.Scheme == "http" && local {
		return nil
	}
	return errors.New("providers are fetched over https only")
}

// get copies a document to out, and returns the URL that it finally came from.
func (w web) get(ctx context.Context, u *url.URL, token string, out io.Writer, limit int64) (final *url.URL, err error) {
	defer func() {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // its own text has the whole URL
		}
		if err != nil {
			err = fmt.Errorf("get %s: %w", shown(u), err)
		}
	}()
	if err := checkScheme(u); err != nil {
		return nil, err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := *w.client
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return errors.New("too many redirects")
		}
		return checkScheme(next.URL)
	}
	patient := &retryablehttp.Client{
		HTTPClient: &client, RetryMax: retries, RetryWaitMin: 200 * time.Millisecond, RetryWaitMax: 5 * time.Second,
		CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	response, err := patient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return nil, errNotFound
	case http.StatusUnauthorized:
		return nil, errors.New("401 Unauthorized; check the token in TF_TOKEN_<host>, with _ for each dot")
	default:
		return nil, fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	n, err := io.Copy(out, io.LimitReader(response.Body, limit+1))
	if n > limit {
		err = fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return response.Request.URL, err
}

func (w web) getDocument(ctx context.Context, u *url.URL, token string) ([]byte, *url.URL, error) {
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	var body bytes.Buffer
	final, err := w.get(ctx, u, token, &body, maxDocument)
	return body.Bytes(), final, err
}

func (w web) getJSON(ctx context.Context, u *url.URL, token string, v any) (*url.URL, error) {
	data, final, err := w.getDocument(ctx, u, token)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return nil, fmt.Errorf("read %s: %w", shown(u), err)
	}
	return final, nil
}

// getLinked fetches what a document at base links to. No token goes with it.
func (w web) getLinked(ctx context.Context, base *url.URL, link string) ([]byte, error) {
	u, err := resolve(base, link)
	if err != nil {
		return nil, err
	}
	data, _, err := w.getDocument(ctx, u, "")
	return data, err
}

func resolve(base *url.URL, link string) (*url.URL, error) {
	u, err := base.Parse(link)
	if err != nil || link == "" {
		return nil, fmt.Errorf("%s gives no valid link", shown(base))
	}
	return u, nil
}

func (w web) download(base *url.URL, link string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, scratch string) (string, error) {
		u, err := resolve(base, link)
		if err != nil {
			return "", err
		}
		f, err := os.Create(filepath.Join(scratch, "archive.zip"))
		if err != nil {
			return "", err
		}
		ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
		defer cancel()
		_, err = w.get(ctx, u, "", f, maxPackage)
		return f.Name(), errors.Join(err, f.Close())
	}
}
