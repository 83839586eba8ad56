package hosttest

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
)

func (h *Hosts) accept() {
	for {
		conn, err := h.proxy.Accept()
		if err != nil {
			return
		}
		go h.connect(&bufferedConn{conn, bufio.NewReader(conn)})
	}
}

// connect answers a SOCKS5 request itself, and hands the connection to the server for what the client then speaks.
func (h *Hosts) connect(conn *bufferedConn) {
	const tlsHandshake = 0x16
	host := socksHandshake(conn)
	first, err := conn.reader.Peek(1)
	switch {
	case err != nil:
		_ = conn.Close()
	case first[0] == 'S':
		h.serveSSH(conn, host)
	case first[0] == tlsHandshake:
		h.conns.offer(tls.Server(conn, h.tlsConfig(host)))
	default:
		h.conns.offer(conn)
	}
}

// socksHandshake accepts a CONNECT (RFC 1928) and returns its host. A broken connection shows at the next read.
func socksHandshake(conn io.ReadWriter) (host string) {
	const ipv4, name = 1, 3
	read := func(n byte) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(conn, data)
		return data
	}
	read(read(2)[1])
	_, _ = conn.Write([]byte{5, 0})
	switch read(4)[3] {
	case name:
		host = string(read(read(1)[0]))
	case ipv4:
		host = net.IP(read(net.IPv4len)).String()
	default:
		host = net.IP(read(net.IPv6len)).String()
	}
	read(2)
	_, _ = conn.Write([]byte{5, 0, 0, ipv4, 0, 0, 0, 0, 0, 0})
	return host
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// connections is the listener of the web server.
type connections struct {
	next   chan net.Conn
	closed chan struct{}
}

func (c connections) offer(conn net.Conn) {
	select {
	case c.next <- conn:
	case <-c.closed:
		_ = conn.Close()
	}
}

func (c connections) Accept() (net.Conn, error) {
	select {
	case conn := <-c.next:
		return conn, nil
	case <-c.closed:
		return nil, net.ErrClosed
	}
}

func (c connections) Close() error {
	close(c.closed)
	return nil
}

func (c connections) Addr() net.Addr { return &net.TCPAddr{} }
