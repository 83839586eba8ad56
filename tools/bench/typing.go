package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/tools/bench/usage"
)

// An editor waits for the diagnostics of its one document.
type editor struct {
	protocol.UnimplementedClient
	versions chan int32
}

func (e editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	if version, open := params.Version.Get(); open {
		e.versions <- version
	}
	return nil
}

func (editor) LogMessage(context.Context, *protocol.LogMessageParams) error { return nil }

func (e editor) ShowMessage(_ context.Context, params *protocol.ShowMessageParams) error {
	if params.Type == protocol.MessageTypeError {
		fmt.Fprintln(os.Stderr, params.Message)
		close(e.versions)
	}
	return nil
}

// typing edits a value of a release in flate lsp so many times. Its sample has the median wait for
// the diagnostics, the CPU of the whole session for each edit, and the peak memory.
func (b *bench) typing(edits int32) (sample, error) {
	name, text, err := editedRelease()
	if err != nil {
		return sample{}, err
	}
	cmd := b.flate("lsp")
	in, _ := cmd.StdinPipe()   // it is not set
	out, _ := cmd.StdoutPipe() // likewise
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	e := editor{versions: make(chan int32)}
	ctx, _, server := protocol.NewClient(context.Background(), e, jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}))
	item := protocol.TextDocumentItem{URI: uri.File(name), Text: text}
	_, err = server.Initialize(ctx, &protocol.InitializeParams{})
	err = errors.Join(err, server.DidOpen(ctx, &protocol.DidOpenTextDocumentParams{TextDocument: item}))
	var waits []time.Duration
	for start := time.Now(); err == nil; {
		version, alive := <-e.versions
		if !alive {
			err = errors.New("flate lsp has failed")
		}
		waits = append(waits, time.Since(start))
		if version == edits {
			break
		}
		change := &protocol.DidChangeTextDocumentParams{}
		change.TextDocument.URI, change.TextDocument.Version = item.URI, version+1
		change.ContentChanges = append(change.ContentChanges, &protocol.TextDocumentContentChangeWholeDocument{
			Text: edited(text, int(version)),
		})
		start = time.Now()
		err = errors.Join(err, server.DidChange(ctx, change))
	}
	if err := errors.Join(err, in.Close(), cmd.Wait()); err != nil {
		return sample{}, err
	}
	slices.Sort(waits)
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return sample{waits[len(waits)/2], cpu / time.Duration(edits), usage.PeakMemory(cmd.ProcessState)}, nil
}

// editedRelease returns the file whose line is edited: one of home-ops, or the first of a fleet that sets a memory.
func editedRelease() (name, text string, _ error) {
	names, _ := filepath.Glob("apps/*/*.yaml") // the pattern is valid
	for _, name := range append([]string{"kubernetes/apps/default/atuin/app/helmrelease.yaml"}, names...) {
		if data, _ := os.ReadFile(name); edited(string(data), 0) != string(data) {
			name, err := filepath.Abs(name)
			return name, string(data), err
		}
	}
	return "", "", errors.New("no release has a line to edit")
}

func edited(text string, round int) string {
	return strings.Replace(text, "memory: ", fmt.Sprint("memory: ", round+1), 1)
}
