package sops

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"flate/internal/trouble"
)

// exitNoKey is the exit code with which sops says that it could not get the data key.
const exitNoKey = 128

// byProgram has sops decrypt a file. Its failure says nothing about what the cluster could do, and is flate's own trouble.
func (k Keys) byProgram(ctx context.Context, data []byte, from, to Format) ([]byte, []string, error) {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	args := []string{"--decrypt", "--ignore-mac", "--input-type", string(from), "--output-type", string(to)}
	if runtime.GOOS != "windows" {
		args = append(args, "/dev/stdin")
	}
	command := exec.CommandContext(limited, k.program, args...)
	command.Stdin = bytes.NewReader(data)
	plain, err := command.Output()
	if err != nil {
		cause := err.Error()
		// Its other messages may quote a secret.
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitNoKey {
			cause = strings.Join(strings.Fields(string(exit.Stderr)), " ")
		}
		return nil, nil, trouble.Note(ctx, trouble.Errorf(
			"the sops program could not decrypt it: %.400s; log in to the key's service, or do without --decrypt", cause))
	}
	secrets := []string{string(plain)}
	documents, _ := to.codec().read(plain) // a binary file is secret as a whole
	for _, document := range documents {
		secrets = appendNewValues(secrets, document, data)
	}
	return plain, secrets, nil
}

// appendNewValues adds the scalars below n that the encrypted file did not show.
func appendNewValues(secrets []string, n *yaml.Node, encrypted []byte) []string {
	if !bytes.Contains(encrypted, []byte(n.Value)) {
		secrets = append(secrets, n.Value)
	}
	for _, child := range n.Content {
		secrets = appendNewValues(secrets, child, encrypted)
	}
	return secrets
}
