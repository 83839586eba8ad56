// Package process sets what is global to the flate program. Call [Prepare] first.
package process

import (
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

// Prepare keeps libraries from printing or connecting on their own. Take os.Stderr before calling it.
func Prepare() {
	// A closed pipe is then an error of the write, which a command passes over.
	signal.Ignore(syscall.SIGPIPE)

	// kustomize and Helm print notes of their own, such as deprecations, which may quote secret values.
	log.SetOutput(io.Discard)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = null
	}
	// These stand behind the checks that give every URL of a kustomization file to
	// flate's own client, which knows --offline and --allow-hosts.
	http.DefaultTransport = refusal{}
	_ = os.Setenv("GIT_ALLOW_PROTOCOL", "none") // the name is valid
}

type refusal struct{}

func (refusal) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("flate does not fetch a URL in this place")
}
