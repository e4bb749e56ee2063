package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/downloader"

	"github.com/reckon/reckon/engine/spec/internal/lock"
)

// Fetcher opens charts. It keeps what it downloads in Helm's content cache, by digest.
type Fetcher struct {
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
	// Lock holds the pins to keep to, and is given a pin for each request that has
	// none. It may be nil.
	Lock *lock.File
	// Added lists those new pins.
	Added []lock.Pin
}

// fetch returns the archive of a chart that is not on this machine.
func (f *Fetcher) fetch(at Location) ([]byte, error) {
	if at.namesOneArchive() {
		return f.download(at)
	}
	if f.Lock == nil {
		return f.fetchUnpinned(at)
	}
	if pin, ok := f.Lock.Find(at.request()); ok {
		return f.fetchPinned(at, pin)
	}

	// A pin is to say what the repository has now.
	data, err := f.download(at.withKnownRepo())
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	pin := lock.Pin{Request: at.request(), Version: loaded.Metadata.Version, Digest: digestOf(data)}
	f.Lock.Set(pin)
	f.Added = append(f.Added, pin)
	return data, nil
}

func (f *Fetcher) fetchPinned(at Location, pin lock.Pin) ([]byte, error) {
	if data, ok := cached(pin.Digest); ok {
		return data, nil
	}
	at.Version = pin.Version
	data, err := f.download(at.withKnownRepo())
	if err != nil {
		return nil, fmt.Errorf("%s pins version %s, which is not cached: %w", lock.FileName, pin.Version, err)
	}
	digest := digestOf(data)
	if digest != pin.Digest {
		return nil, fmt.Errorf("version %s now has the digest %s, and %s pins %s; if it was meant to be published again, run: reckon update",
			pin.Version, digest, lock.FileName, pin.Digest)
	}
	return data, nil
}

// fetchUnpinned asks the repository, unless a Chart.lock names a version that has
// been fetched before. A Chart.lock has no digests, so the cache notes them.
func (f *Fetcher) fetchUnpinned(at Location) ([]byte, error) {
	if !at.locked {
		return f.download(at)
	}
	const noteType = ".digest"
	name := sha256.Sum256(fmt.Appendf(nil, "%q", at.withKnownRepo().request()))
	if note, err := contentCache().Get(name, noteType); err == nil {
		digest, _ := os.ReadFile(note) //nolint:gosec // it is in the cache, and without it the chart is fetched
		if data, ok := cached(string(digest)); ok {
			return data, nil
		}
	}
	data, err := f.download(at)
	if err != nil {
		return nil, err
	}
	_, err = contentCache().Put(name, strings.NewReader(digestOf(data)), noteType)
	return data, err
}

func (f *Fetcher) download(at Location) ([]byte, error) {
	data, err := at.download(f.PlainHTTP)
	if err != nil {
		// Helm's messages quote the address, password and all.
		message := err.Error()
		for _, address := range []string{at.Ref, at.Repo} {
			message = strings.ReplaceAll(message, address, Printable(address))
		}
		return nil, errors.New(message)
	}
	_, err = contentCache().Put(sha256.Sum256(data), bytes.NewReader(data), downloader.CacheChart)
	return data, err
}

func contentCache() downloader.Cache { return &downloader.DiskCache{Root: cli.New().ContentCache} }

// cached returns the archive with a digest, if the cache has it undamaged.
func cached(digest string) ([]byte, bool) {
	sum, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:"))
	if err != nil || len(sum) != sha256.Size {
		return nil, false
	}
	file, err := contentCache().Get([sha256.Size]byte(sum), downloader.CacheChart)
	if err != nil {
		return nil, false
	}
	data, err := os.ReadFile(file) //nolint:gosec // it is in the cache
	return data, err == nil && digestOf(data) == digest
}
