package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	floorHelper      = "helper-floor"
	floorConcurrency = 32
)

// floor does the least that a case takes, and parses neither its input nor the
// replies. Its arguments are the case and the namespace.
func floor(ctx context.Context, args []string) error {
	benchCase, namespace := args[0], args[1]
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	file, err := os.ReadFile(restFile)
	if err != nil {
		return err
	}
	documents := bytes.Split(file, []byte(documentSeparator))[1:]

	send := func(method, path string, body []byte) error {
		url := config.Host + "/api/v1/namespaces/" + namespace + "/configmaps" + path
		request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
		if err != nil {
			return err
		}
		if body != nil {
			request.Header.Set("Content-Type", "application/apply-patch+yaml")
		}
		reply, err := client.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s %s: %s", method, url, reply.Status)
		}
		_, err = io.Copy(io.Discard, reply.Body)
		return err
	}
	write := func(i int) error {
		if benchCase == remove {
			return send(http.MethodDelete, "/"+configMapName(i), nil)
		}
		return send(http.MethodPatch, "/"+configMapName(i)+"?fieldManager=floor", documents[i])
	}

	// The first request goes alone, so that the others share its connection.
	if benchCase == noChange || benchCase == changeOne {
		if err := send(http.MethodGet, "", nil); err != nil || benchCase == noChange {
			return err
		}
	}
	if err := write(0); err != nil || benchCase == changeOne {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(floorConcurrency)
	for i := 1; i < len(documents); i++ {
		writes.Go(func() error { return write(i) })
	}
	return writes.Wait()
}
