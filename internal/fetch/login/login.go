// Package login finds the logins of the person who runs flate, where their own tools keep them.
//
// A login is returned only for the host that it was stored for, and nothing here prompts.
package login

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// helperTimeout bounds the wait for a credential helper or an SSH agent.
const helperTimeout = 20 * time.Second

// A User looks logins up when a host asks for one. It is safe for concurrent use.
type User struct {
	// RegistryConfig names a Docker config file that is read before the usual ones.
	RegistryConfig string
	// Repository is the work tree whose own Git settings count too, if any.
	Repository string
	// Remotes holds that repository's URLs. Their hosts alone get a Git login that is not tied to a host.
	Remotes []string

	probe sync.Once
	// anyHost is what Git offers for a host that does not exist.
	anyHost Login
}

// inHome returns a path below the user's home, or "" if there is none.
func inHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, path)
}

// inVariable returns a path below the directory that a variable names, or "" if it is not set.
func inVariable(variable, path string) string {
	if dir := os.Getenv(variable); dir != "" {
		return filepath.Join(dir, path)
	}
	return ""
}

// A Login is a user and password, or a token. Its zero value means none.
type Login struct {
	Username, Password string
	// Token is a bearer token, or an S3 session token.
	Token string
	// RefreshToken is a registry's identity token.
	RefreshToken string
}

// SSH is how to reach and trust one SSH host.
type SSH struct {
	Host, Port, User string
	Signers          []ssh.Signer
	// KnownHosts is the text of the user's known_hosts files.
	KnownHosts []byte
	// Alias is the name under which the host's key is listed, if not its own.
	Alias string
	// Close ends the connection to the agent.
	Close func()
}
