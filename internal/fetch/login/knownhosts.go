package login

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// HostKeys are the lines of a known_hosts text that concern one host. The
// library's own checker reads only files, and a Secret's text is never written to one.
type HostKeys struct {
	keys, authorities, revoked []ssh.PublicKey
}

// HostKeys returns what KnownHosts says of the host. Malformed lines are skipped, as ssh does.
func (s *SSH) HostKeys() *HostKeys {
	name := strings.ToLower(cmp.Or(s.Alias, knownhosts.Normalize(net.JoinHostPort(s.Host, s.Port))))
	var known HostKeys
	for line := range bytes.Lines(s.KnownHosts) {
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts(line)
		switch {
		case err != nil || !listsHost(patterns, name):
		case marker == "revoked":
			known.revoked = append(known.revoked, key)
		case marker == "cert-authority":
			known.authorities = append(known.authorities, key)
		default:
			known.keys = append(known.keys, key)
		}
	}
	return &known
}

// listsHost matches a name against OpenSSH's patterns: hashed, or with "*", "?" and "!".
func listsHost(patterns []string, name string) bool {
	listed := false
	for _, pattern := range patterns {
		if parts := strings.Split(pattern, "|"); len(parts) == 4 && parts[1] == "1" {
			salt, _ := base64.StdEncoding.DecodeString(parts[2])
			mac := hmac.New(sha1.New, salt)
			mac.Write([]byte(name))
			listed = listed || base64.StdEncoding.EncodeToString(mac.Sum(nil)) == parts[3]
			continue
		}
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		if bare, ok := strings.CutSuffix(pattern, "]:22"); ok {
			pattern = strings.TrimPrefix(bare, "[")
		}
		if ok, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern), name); ok {
			if negated {
				return false
			}
			listed = true
		}
	}
	return listed
}

// Algorithms returns the kinds of host key that can be checked, so that the server picks one of them.
func (k *HostKeys) Algorithms() []string {
	var algorithms []string
	if len(k.authorities) > 0 {
		algorithms = []string{
			ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
			ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		}
	}
	for _, key := range k.keys {
		if key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		algorithms = append(algorithms, key.Type())
	}
	return algorithms
}

// Check is an [ssh.HostKeyCallback].
func (k *HostKeys) Check(address string, remote net.Addr, key ssh.PublicKey) error {
	among := func(keys []ssh.PublicKey, key ssh.PublicKey) bool {
		return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool {
			return bytes.Equal(other.Marshal(), key.Marshal())
		})
	}
	checker := ssh.CertChecker{
		IsHostAuthority: func(key ssh.PublicKey, _ string) bool {
			return among(k.authorities, key) && !among(k.revoked, key)
		},
		IsRevoked: func(cert *ssh.Certificate) bool { return among(k.revoked, cert.Key) },
		HostKeyFallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !among(k.keys, key) || among(k.revoked, key) {
				return errors.New("knownhosts: key mismatch")
			}
			return nil
		},
	}
	return checker.CheckHostKey(address, remote, key)
}
