// Package login finds the logins of the person who runs flate, where their own tools keep them.
//
// A login is returned only for the host that it was stored for, and nothing here prompts.
package login

import "golang.org/x/crypto/ssh"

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
