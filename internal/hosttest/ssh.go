package hosttest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// An sshServer has one host key, and lets in one user's key, for all hosts.
type sshServer struct {
	once       sync.Once
	host, user ed25519.PrivateKey
}

func (s *sshServer) keys() (host, user ssh.Signer) {
	s.once.Do(func() { s.host, s.user = newKey(), newKey() })
	return must(ssh.NewSignerFromKey(s.host)), must(ssh.NewSignerFromKey(s.user))
}

func newKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	return must(key, err)
}

func encodeKey(key ed25519.PrivateKey) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))))
}

// Identity returns the private key that the SSH hosts accept.
func (h *Hosts) Identity() string {
	h.ssh.keys()
	return encodeKey(h.ssh.user)
}

// StrangeIdentity returns a private key that no host accepts.
func StrangeIdentity() string { return encodeKey(newKey()) }

// KnownHosts returns the line of a known_hosts file for a host.
func (h *Hosts) KnownHosts(host string) string {
	key, _ := h.ssh.keys()
	return host + " " + string(ssh.MarshalAuthorizedKey(key.PublicKey()))
}

// Agent starts an SSH agent that holds [Hosts.Identity], and returns its socket.
func (h *Hosts) Agent() string {
	h.ssh.keys()
	keyring := agent.NewKeyring()
	h.check(keyring.Add(agent.AddedKey{PrivateKey: h.ssh.user}))
	dir, err := os.MkdirTemp("", "agent-") // A socket's path must be short.
	h.check(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	h.check(err)
	go func() {
		<-h.conns.closed
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	}()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	return listener.Addr().String()
}

func (h *Hosts) serveSSH(conn net.Conn, host string) {
	defer func() { _ = conn.Close() }()
	hostKey, userKey := h.ssh.keys()
	config := &ssh.ServerConfig{PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		h.record("SSH "+meta.User()+"@"+host, true)
		if !bytes.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil {
			go h.serveSession(channel, requests, host)
		}
	}
}

func (h *Hosts) serveSession(channel ssh.Channel, requests <-chan *ssh.Request, host string) {
	defer func() { _ = channel.Close() }()
	for request := range requests {
		var payload struct{ Command string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil
		_ = request.Reply(isExec, nil)
		if !isExec {
			continue
		}
		var exit struct{ Status uint32 }
		if err := h.uploadPack(channel, host, payload.Command); err != nil {
			exit.Status = 1
			_, _ = fmt.Fprintln(channel.Stderr(), "ERROR:", err)
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}

func (h *Hosts) uploadPack(channel ssh.Channel, host, command string) error {
	path := strings.Trim(strings.TrimPrefix(command, "git-upload-pack "), "'/")
	h.mu.Lock()
	repo := h.repos[host+"/"+strings.TrimSuffix(path, ".git")]
	h.mu.Unlock()
	if repo == nil {
		return errors.New("repository not found")
	}
	cmd := exec.Command("git", "upload-pack", repo.Dir)
	cmd.Env, cmd.Stdout = append(os.Environ(), gitEnv...), channel
	stdin := must(cmd.StdinPipe()) // Run would otherwise wait for the client to close its side.
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	return cmd.Run()
}
