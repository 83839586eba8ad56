package login

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	sshagent "github.com/xanzy/ssh-agent"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// SSH returns how ssh would reach a host, by ~/.ssh/config, with the keys of the
// agent and those without a passphrase. An empty port or user is left to that file.
func (u *User) SSH(host, port, user string) (*SSH, error) {
	config, err := readSSHConfig(host)
	if err != nil {
		return nil, err
	}
	settings := &SSH{
		Host: strings.ReplaceAll(cmp.Or(config.value("HostName"), host), "%h", host),
		Port: cmp.Or(port, config.value("Port"), "22"),
		User: cmp.Or(user, config.value("User"), "git"), Alias: config.value("HostKeyAlias"),
	}
	knownHosts := config.paths("UserKnownHostsFile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	for _, file := range append(knownHosts, os.Getenv("SSH_KNOWN_HOSTS"), "/etc/ssh/ssh_known_hosts") {
		data, _ := os.ReadFile(file)
		settings.KnownHosts = append(append(settings.KnownHosts, data...), '\n')
	}
	var held []ssh.Signer
	held, settings.Close = agentKeys(config.paths("IdentityAgent"))
	// Servers allow few tries, so the keys that are named go first.
	for _, file := range config.paths("IdentityFile", "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa") {
		if signer := keyOf(file, held); signer != nil {
			settings.Signers = append(settings.Signers, signer)
		}
	}
	if config.value("IdentitiesOnly") != "yes" {
		others := slices.DeleteFunc(held, func(key ssh.Signer) bool { return slices.Contains(settings.Signers, key) })
		settings.Signers = append(settings.Signers, others...)
	}
	return settings, nil
}

// agentKeys returns the keys of the agent at a socket, or with none given, of the system's.
func agentKeys(socket []string) (keys []ssh.Signer, closeAgent func()) {
	var holder agent.Agent
	var conn net.Conn
	var err error
	if len(socket) == 0 || strings.Contains(socket[0], "SSH_AUTH_SOCK") {
		holder, conn, err = sshagent.New()
	} else if conn, err = net.Dial("unix", socket[0]); err == nil {
		holder = agent.NewClient(conn)
	}
	if conn != nil {
		_ = conn.SetDeadline(time.Now().Add(helperTimeout))
	}
	if err == nil {
		keys, _ = holder.Signers()
	}
	return keys, func() {
		if conn != nil {
			_ = conn.Close()
		}
	}
}

// keyOf returns the key in a file, or the agent's copy if the file is locked or holds only the public half.
func keyOf(file string, held []ssh.Signer) ssh.Signer {
	data, _ := os.ReadFile(file)
	signer, err := ssh.ParsePrivateKey(data)
	if err == nil {
		return signer
	}
	beside, _ := os.ReadFile(file + ".pub")
	public, _, _, _, _ := ssh.ParseAuthorizedKey(slices.Concat(data, []byte("\n"), beside))
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		public = locked.PublicKey
	}
	for _, key := range held {
		if public != nil && bytes.Equal(key.PublicKey().Marshal(), public.Marshal()) {
			return key
		}
	}
	return nil
}
