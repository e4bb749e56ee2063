package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const floorHelper = "helper-floor"

// floorConcurrencies are those that the floor suite tries, to find the best for -floor.
var floorConcurrencies = []int{8, 32, 96, 256}

func (b *bench) floorSuite() (suite, error) {
	s := suite{title: fmt.Sprintf("%d ConfigMaps of 1 KiB, by the floor's concurrency", b.objects)}
	for _, concurrency := range floorConcurrencies {
		s.contenders = append(s.contenders, configMaps(b.floorAt(concurrency), fmt.Sprint("at ", concurrency), b.objects))
	}
	return s, nil
}

// floor does the least that a case takes, and parses neither its input nor the
// replies. Its arguments are the case, the namespace and how many writes are made at once.
func floor(ctx context.Context, args []string) error {
	benchCase, namespace := args[0], args[1]
	concurrency, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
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
	writes.SetLimit(concurrency)
	for i := 1; i < len(documents); i++ {
		writes.Go(func() error { return write(i) })
	}
	return writes.Wait()
}
