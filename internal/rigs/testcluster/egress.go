package testcluster

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const egressSocket = "egress.sock"

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}
`

// serveEgress answers the API server's calls into the cluster network. It dials nothing.
func (c *Cluster) serveEgress(ctx context.Context) error {
	certificate, err := tls.LoadX509KeyPair(c.path("tls.crt"), c.path("tls.key"))
	if err != nil {
		return err
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "unix", c.path(egressSocket))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", c.serveLog)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	listener := tls.NewListener(kubeletTunnels{socket}, &tls.Config{Certificates: []tls.Certificate{certificate}})
	go func() { _ = server.Serve(listener) }() // ends at Close
	c.cleanups = append(c.cleanups, func() { _ = server.Close() })
	return nil
}

// kubeletTunnels accepts the CONNECT tunnels that lead to the kubelet, and refuses all others.
type kubeletTunnels struct{ net.Listener }

func (l kubeletTunnels) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if openTunnel(conn) {
			return conn, nil
		}
		_ = conn.Close()
	}
}

func openTunnel(conn net.Conn) bool {
	// The API server sends nothing more until it is answered, so the buffer swallows nothing.
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return false
	}
	if request.RequestURI != net.JoinHostPort(nodeAddress, strconv.Itoa(kubeletPort)) {
		_, _ = io.WriteString(conn, "HTTP/1.1 503 connection refused\r\n\r\n")
		return false
	}
	_, err = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	return err == nil
}

// serveLog writes a container's log. A follower is kept until the Pod ends, as a kubelet would keep it.
func (c *Cluster) serveLog(w http.ResponseWriter, r *http.Request) {
	pods, name := c.Client.CoreV1().Pods(r.PathValue("namespace")), r.PathValue("pod")
	pod, err := pods.Get(r.Context(), name, metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	text := cmp.Or(pod.Annotations[LogAnnotation], "log of container "+r.PathValue("container"))
	w.Header().Set("Content-Type", "text/plain")
	for line := range strings.Lines(text) {
		if r.FormValue("timestamps") == "true" {
			line = pod.CreationTimestamp.UTC().Format(time.RFC3339Nano) + " " + line
		}
		fmt.Fprintln(w, strings.TrimSuffix(line, "\n"))
	}
	if r.FormValue("follow") != "true" || http.NewResponseController(w).Flush() != nil {
		return
	}
	_ = wait.PollUntilContextCancel(r.Context(), 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		return err == nil && finished(pod), err
	})
}
