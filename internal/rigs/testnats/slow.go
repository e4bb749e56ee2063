package testnats

import (
	"net"
	"strings"
	"testing"
	"time"
)

// SlowLink returns a URL that leads to the server at url, and that carries so many bytes a
// second each way on each connection. What is sent faster waits its turn, as on a real link.
func SlowLink(t testing.TB, url string, bytesPerSecond int) string {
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
			go copySlowly(server, client, bytesPerSecond)
			go copySlowly(client, server, bytesPerSecond)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func copySlowly(to, from net.Conn, bytesPerSecond int) {
	defer to.Close()
	defer from.Close()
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
