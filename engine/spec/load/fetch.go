package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/sops"
)

const (
	stdinName    = "-"
	stdinLabel   = "standard input"
	fetchTimeout = 2 * time.Minute
)

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// cause leaves out the name that an error repeats.
func cause(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// parse reads and parses a file, a URL or standard input.
func (f *files) parse(ctx context.Context, name string) document.File {
	label := chart.Printable(name)
	if name == stdinName {
		label = stdinLabel
	}
	data, err := f.fetch(ctx, name)
	if err != nil {
		return document.File{Problems: spec.Problems{{Pos: spec.Pos{File: label}, Message: err.Error()}}}
	}
	file := parseDecrypted(ctx, label, data)
	if len(data) == 0 && name != stdinName {
		file.Warnings.Addf(spec.Pos{File: label}, "", "the file is empty; check whatever wrote it, or put a comment in it")
	}
	return file
}

// parseDecrypted parses a file. If SOPS encrypted it, each value that was encrypted
// comes back as a [resource.Secret].
func parseDecrypted(ctx context.Context, label string, data []byte) document.File {
	file := document.Parse(label, data)
	if file.Problems != nil || !sops.AnyEncrypted(file.Documents) {
		return file
	}
	var err error
	_, file.Documents, err = sops.Decrypt(ctx, data, file.Documents)
	if err != nil {
		file.Problems.Addf(spec.Pos{File: label}, "", "%v", err)
	}
	return file
}

// fetch reads a file, a URL or standard input.
func (f *files) fetch(ctx context.Context, name string) ([]byte, error) {
	if name != stdinName {
		return readAddress(ctx, name)
	}
	if f.Stdin == nil {
		return nil, errors.New("it can be read only once; put one of the inputs in a file")
	}
	stdin := f.Stdin
	f.Stdin = nil
	return document.ReadAll(stdin)
}

// readAddress reads a file or a URL.
func readAddress(ctx context.Context, name string) (data []byte, err error) {
	if isURL(name) {
		data, err = download(ctx, name)
	} else {
		data, err = readFile(name)
	}
	return data, cause(err)
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > document.MaxBytes {
		return nil, document.ErrTooLarge
	}
	return document.ReadAll(file)
}

func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s; check the address", response.Status)
	}
	return document.ReadAll(response.Body)
}
