package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"

	"flate/internal/fetch/login"
	"flate/internal/fetch/transport"
)

// uploadPackSSH runs git-upload-pack, and returns its list of references and its reply to request, if any.
func (c *Client) uploadPackSSH(ctx context.Context, to target, request []byte) (refs, reply []byte, err error) {
	at, err := url.Parse(to.url)
	if err != nil {
		return nil, nil, ErrInvalidURL
	}
	client, err := c.dialSSH(ctx, at, to.creds)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", transport.Redact(to.url), err)
	}
	defer func() { _ = client.Close() }()
	refs, reply, err = uploadPack(client, at.Path, request)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", transport.Redact(to.url), cmp.Or(ctx.Err(), err))
	}
	return refs, reply, nil
}

func uploadPack(client *ssh.Client, path string, request []byte) (refs, reply []byte, err error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, nil, transport.Errorf(ErrUnreachable, "%w", err)
	}
	stdin, _ := session.StdinPipe() // These fail only after Start.
	stdout, _ := session.StdoutPipe()
	var stderr firstBytes
	session.Stderr = &stderr
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	quoted := "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'"
	if err := session.Start("git-upload-pack " + quoted); err != nil {
		return nil, nil, transport.Errorf(ErrUnreachable, "%w", err)
	}
	var list bytes.Buffer
	lines := pktline.NewScanner(io.TeeReader(stdout, &list))
	for more := true; more; more = len(lines.Bytes()) > 0 {
		if !lines.Scan() {
			_ = stdin.Close()
			if _, exited := errors.AsType[*ssh.ExitError](session.Wait()); exited {
				// Hosts give one answer for "absent" and "not yours".
				return nil, nil, transport.Errorf(ErrRefused, "the server says %q", bytes.TrimSpace(stderr.data))
			}
			return nil, nil, transport.Errorf(ErrUnreachable, "the connection stalled or was cut short")
		}
		if err := fileLimit.Check(int64(list.Len())); err != nil {
			return nil, nil, err
		}
	}
	if request == nil {
		_, _ = stdin.Write(pktline.FlushPkt)
		return list.Bytes(), nil, nil
	}
	if _, err := stdin.Write(request); err != nil {
		return nil, nil, transport.Errorf(ErrUnreachable, "%w", err)
	}
	_ = stdin.Close()
	reply, err = transport.Download.ReadAll(stdout, -1)
	return list.Bytes(), reply, err
}

// firstBytes keeps the start of what a server writes to standard error.
type firstBytes struct{ data []byte }

func (b *firstBytes) Write(p []byte) (int, error) {
	b.data = append(b.data, p[:min(len(p), 300-len(b.data))]...)
	return len(p), nil
}

// ParseIdentity reads an SSH private key, which password unlocks if it is locked.
func ParseIdentity(key, password string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey([]byte(key))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && password != "" {
		return ssh.ParsePrivateKeyWithPassphrase([]byte(key), []byte(password))
	}
	return signer, err
}

func (c *Client) sshLogin(at *url.URL, creds Credentials) (*login.SSH, error) {
	switch {
	case creds.own:
		return c.options.User.SSH(at.Hostname(), at.Port(), at.User.Username())
	case creds.Identity == "":
		return nil, transport.Errorf(ErrRefused, "SSH needs a key, and there is none")
	}
	signer, err := ParseIdentity(creds.Identity, creds.Password)
	if err != nil {
		return nil, fmt.Errorf("invalid SSH identity: %w", err)
	}
	return &login.SSH{
		Host: at.Hostname(), Port: transport.Port(at), User: cmp.Or(at.User.Username(), creds.Username, "git"),
		Signers: []ssh.Signer{signer}, KnownHosts: []byte(creds.KnownHosts), Close: func() {},
	}, nil
}

// dialSSH offers keys only after the host has proved that it is the one in known_hosts.
func (c *Client) dialSSH(ctx context.Context, at *url.URL, creds Credentials) (*ssh.Client, error) {
	if err := c.options.Policy.Check(at.Hostname(), transport.Port(at)); err != nil {
		return nil, err
	}
	settings, err := c.sshLogin(at, creds)
	if err != nil {
		return nil, err
	}
	defer settings.Close()
	known := settings.HostKeys()
	switch {
	case len(settings.Signers) == 0:
		return nil, transport.Errorf(ErrRefused,
			"SSH needs a key: no agent holds one, and ~/.ssh has none without a passphrase")
	case len(known.Algorithms()) == 0:
		return nil, transport.Errorf(ErrRefused, "knownhosts: key is unknown: known_hosts does not list %s",
			settings.Host)
	}
	conn, err := c.web.Dial(ctx, settings.Host, settings.Port, creds.Route)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{
		User: settings.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(settings.Signers...)},
		HostKeyCallback: known.Check, HostKeyAlgorithms: known.Algorithms(),
	}
	session, channels, requests, err := ssh.NewClientConn(conn, net.JoinHostPort(settings.Host, settings.Port), config)
	if err != nil {
		_ = conn.Close()
		if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, ErrUnreachable) {
			return nil, transport.Errorf(ErrUnreachable, "%w", err)
		}
		return nil, transport.Errorf(ErrRefused, "%w", err)
	}
	return ssh.NewClient(session, channels, requests), nil
}
