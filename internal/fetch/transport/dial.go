package transport

import (
	"context"
	"errors"
	"io"
	"net"

	"golang.org/x/net/proxy"
)

// Dial opens a TCP connection, for SSH. It goes through the route's SOCKS5
// proxy or that of ALL_PROXY, and closes when ctx ends or the server stalls.
func (t *Transport) Dial(ctx context.Context, host, port string, route Route) (net.Conn, error) {
	if err := t.policy.Check(host, port); err != nil {
		return nil, err
	}
	address, err := t.proxy(route)
	if err != nil {
		return nil, err
	}
	dialer := proxy.FromEnvironment()
	if address != nil {
		dialer, err = proxy.FromURL(address, proxy.Direct)
		if err != nil {
			return nil, errors.New("SSH needs a socks5:// proxy")
		}
	}
	watch := t.watch(ctx)
	conn, err := dialer.(proxy.ContextDialer).DialContext(watch.ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		defer watch.stop()
		return nil, Errorf(ErrUnreachable, "%w", watch.cause(err))
	}
	context.AfterFunc(watch.ctx, func() { _ = conn.Close() })
	return &watchedConn{conn, watch.reader(conn), watch}, nil
}

type watchedConn struct {
	net.Conn
	reader io.Reader
	watch  *watch
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	if err != nil {
		err = Errorf(ErrUnreachable, "%w", c.watch.cause(err))
	}
	return n, err
}

func (c *watchedConn) Close() error {
	defer c.watch.stop()
	return c.Conn.Close()
}
