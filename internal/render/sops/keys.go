package sops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"

	"flate/internal/cache/memo"
	"flate/internal/manifest"
)

// Keys opens what its keys can, and gives placeholders for the rest. The zero
// value has none. It is never changed, and safe for concurrent use.
type Keys struct {
	identities []age.Identity
	// program is the path of sops, if it may be used.
	program string
	// complete says that these are all the keys that the cluster has, so that
	// what they do not open is an error.
	complete bool
	// lostComments has a rule about comments cover what is encrypted, in an object that has lost its comments.
	lostComments bool
	// fingerprint is a hash of where the keys came from.
	fingerprint string
}

// ErrNoKey says that the cluster's own keys do not open a document.
var ErrNoKey = errors.New("cannot get sops data key: no key of the decryption Secret is among its recipients")

// UserKeys returns the age keys in the places where sops looks for them, with
// the sops program, if PATH has it, for every other kind of key.
func UserKeys(getenv func(string) string) (Keys, error) {
	var k Keys
	if program, err := exec.LookPath("sops"); err == nil {
		k.program, k.fingerprint = program, "program"
	}
	if err := k.add("SOPS_AGE_KEY", strings.ReplaceAll(getenv("SOPS_AGE_KEY"), " AGE-", "\nAGE-")); err != nil {
		return k, err
	}
	configuration := getenv("XDG_CONFIG_HOME")
	if configuration == "" {
		configuration, _ = os.UserConfigDir() // without one there is no such file
	}
	home, _ := os.UserHomeDir()
	named := []string{getenv("SOPS_AGE_KEY_FILE"), getenv("SOPS_AGE_SSH_PRIVATE_KEY_FILE")}
	usual := []string{filepath.Join(configuration, "sops", "age", "keys.txt"),
		filepath.Join(home, ".ssh", "id_ed25519"), filepath.Join(home, ".ssh", "id_rsa")}
	for i, file := range append(named, usual...) {
		data, err := os.ReadFile(file)
		if err == nil {
			err = k.add(file, string(data))
		}
		// A key in a usual place may be locked or meant for something else.
		if i < len(named) && file != "" && err != nil && (k.program == "" || errors.Is(err, fs.ErrNotExist)) {
			return k, fmt.Errorf("reading the key for --decrypt: %w", err)
		}
	}
	if k.fingerprint == "" {
		return k, errors.New("--decrypt found no key: set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY, " +
			"or put sops on PATH for other kinds of key")
	}
	return k, nil
}

// add takes the keys in text. Its error never quotes the text.
func (k *Keys) add(name, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	identities, err := age.ParseIdentities(strings.NewReader(string(manifest.Text([]byte(text)))))
	if err != nil {
		identity, err := agessh.ParseIdentity([]byte(text))
		if err != nil {
			return fmt.Errorf("%s holds no age or unlocked SSH key", name)
		}
		identities = []age.Identity{identity}
	}
	k.identities = append(slices.Clip(k.identities), identities...)
	k.fingerprint = memo.KeyOf(k.fingerprint, text).String()
	return nil
}

// With adds the age keys of a decryption Secret. If that holds real age keys, and no
// stand-in or other kind of key, it decides what can be opened.
func (k Keys) With(secret map[string]string) Keys {
	hasAge, hasOther := false, k.fingerprint != ""
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		before := len(k.identities)
		switch {
		case strings.HasSuffix(name, ".agekey"):
			isReal := k.add(name, secret[name]) == nil && len(k.identities) > before
			hasAge, hasOther = hasAge || isReal, hasOther || !isReal
		case strings.HasSuffix(name, ".asc"), strings.HasPrefix(name, "sops."):
			hasOther = true
		default: // Flux passes over a key under any other name (ks-sops-key-name)
			hasAge = hasAge || strings.Contains(secret[name], "AGE-SECRET-KEY-")
		}
	}
	k.complete = hasAge && !hasOther
	return k
}

// Fingerprint tells Keys apart without revealing them.
func (k Keys) Fingerprint() string { return fmt.Sprint(k.fingerprint, k.complete, k.lostComments) }

// dataKey returns nil if the identities do not open enough of a file's key groups.
func (k Keys) dataKey(m metadata) []byte {
	var shares [][]byte
	for _, group := range m.groups {
		if share := k.unwrap(group); share != nil {
			shares = append(shares, share)
		}
	}
	switch {
	case len(m.groups) == 1 && len(shares) == 1:
		return shares[0]
	case len(shares) >= max(m.threshold, 2):
		return combine(shares)
	}
	return nil
}

// unwrap opens the first of the wrapped keys that it can, or returns nil.
func (k Keys) unwrap(wrapped []string) []byte {
	if len(k.identities) == 0 {
		return nil
	}
	for _, text := range wrapped {
		plain, err := age.Decrypt(armor.NewReader(strings.NewReader(text)), k.identities...)
		if err != nil {
			continue
		}
		if key, err := io.ReadAll(plain); err == nil {
			return key
		}
	}
	return nil
}
