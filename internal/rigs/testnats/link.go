package testnats

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

// Carrier passes on what one end of a link sends, and returns when either end fails.
type Carrier func(to io.Writer, from io.Reader)

// Unchanged is the carrier that passes everything on at once.
func Unchanged(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

// Link returns a URL that leads to the server at url, with a carrier for each direction.
func Link(t testing.TB, url string, toServer, toClient Carrier) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
			if err != nil {
				_ = client.Close()
				continue
			}
			go toServer.serve(server, client)
			go toClient.serve(client, server)
		}
	}()
	return "nats://" + listener.Addr().String()
}

// serve carries one direction of a connection, and then closes both its ends.
func (carry Carrier) serve(to, from net.Conn) {
	defer to.Close()
	defer from.Close()
	carry(to, from)
}

// SlowLink returns a URL that leads to the server at url, and that carries so many bytes a
// second each way on each connection. What is sent faster waits its turn, as on a real link.
func SlowLink(t testing.TB, url string, bytesPerSecond int) string {
	t.Helper()
	slowly := func(to io.Writer, from io.Reader) { copySlowly(to, from, bytesPerSecond) }
	return Link(t, url, slowly, slowly)
}

func copySlowly(to io.Writer, from io.Reader, bytesPerSecond int) {
	packet := make([]byte, bytesPerSecond/20)
	for {
		n, err := from.Read(packet)
		if err != nil {
			return
		}
		time.Sleep(time.Duration(n) * time.Second / time.Duration(bytesPerSecond))
		if _, err := to.Write(packet[:n]); err != nil {
			return
		}
	}
}
