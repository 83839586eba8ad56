// Package lsp serves an editor by the Language Server Protocol. Call [Serve].
//
// One goroutine runs the workspace, and a newer edit cancels its run. Notifications
// are taken in their order, and a request waits for the view of all edits before it.
package lsp

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/files/checkout"
	"flate/internal/trouble"
	"flate/internal/version"
	"flate/internal/workspace"
)

// An Opener opens the workspace for the editor's folder, which is empty if that has none.
// It is called again whenever files have changed on disk.
type Opener func(folder string) (*workspace.Workspace, error)

// A server is one connection.
type server struct {
	protocol.UnimplementedServer

	client protocol.Client
	open   Opener
	// folder and showsFiles are set by Initialize, before any run.
	folder     string
	showsFiles bool

	// wake has a value while there are edits that no run has begun on. started and exited are closed by the client's
	// messages.
	wake            chan struct{}
	started, exited chan struct{}
	start, exit     sync.Once

	// asking guards all views, since a snapshot may share one with the next.
	asking sync.Mutex

	mu        sync.Mutex
	documents map[string]*document // by absolute path
	// edits counts the changes, and reopen tells that one of them was on disk.
	edits  int
	reopen bool
	cancel context.CancelFunc
	// seen is the view of the last run that ended. changed is closed when it is replaced.
	seen     *snapshot
	changed  chan struct{}
	shutDown bool
	// scratch holds the renders that the editor was asked to show.
	scratch string
}

// Serve talks to one client until that says exit or hangs up.
func Serve(ctx context.Context, stream io.ReadWriteCloser, open Opener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(stream), jsonrpc2.WithCodec(codec{}))
	s := &server{
		client: protocol.ClientDispatcher(conn), open: open, documents: map[string]*document{}, reopen: true,
		wake: make(chan struct{}, 1), started: make(chan struct{}), exited: make(chan struct{}),
		changed: make(chan struct{}), cancel: func() {}, seen: &snapshot{edits: -1},
	}
	conn.Go(ctx, s.handle)
	var running sync.WaitGroup
	running.Go(func() { s.run(ctx) })
	var err error
	select {
	case <-conn.Done():
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-s.exited:
		s.mu.Lock()
		if !s.shutDown {
			err = errors.New("the editor sent exit without shutdown")
		}
		s.mu.Unlock()
	}
	cancel()
	running.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(err, os.RemoveAll(s.scratch))
}

// handle takes one message. The library's own server takes notifications side by side, which could swap two edits.
func (s *server) handle(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
	isCall := request.IsCall()
	defer func() {
		if cause := recover(); cause != nil {
			err = trouble.Errorf("recovered from a panic: %v", cause)
		}
		if !isCall {
			err = nil // One that is not understood must not end the connection.
		}
	}()
	return protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)(ctx, request)
}

type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }

// Initialize implements [protocol.Server].
func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.start.Do(func() {
		if folders, _ := params.WorkspaceFolders.Get(); len(folders) > 0 {
			s.folder = pathOf(folders[0].URI)
		} else if root := params.RootURI; root != nil { //nolint:staticcheck // some editors send only this
			s.folder = pathOf(*root)
		}
		window := params.Capabilities.Window
		s.showsFiles = window != nil && window.ShowDocument != nil && window.ShowDocument.Support
		close(s.started)
	})
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "flate", Version: protocol.NewOptional(version.Release())},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true),
			},
			HoverProvider: protocol.Boolean(true), DefinitionProvider: protocol.Boolean(true), CodeActionProvider: protocol.Boolean(true),
			CompletionProvider:     &protocol.CompletionOptions{TriggerCharacters: []string{"{", "/"}},
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: []string{renderCommand}},
		},
	}, nil
}

// Initialized implements [protocol.Server].
func (s *server) Initialized(context.Context, *protocol.InitializedParams) error {
	s.edit(func() {})
	return nil
}

// Shutdown implements [protocol.Server].
func (s *server) Shutdown(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown = true
	return nil
}

// Exit implements [protocol.Server].
func (s *server) Exit(context.Context) error {
	s.exit.Do(func() { close(s.exited) })
	return nil
}

// pathOf returns the real path of a file, or "" for a URI of another scheme.
func pathOf(u uri.URI) string {
	if !u.IsFile() {
		return ""
	}
	path, err := checkout.Resolve(u.FsPath())
	if err != nil {
		return filepath.Clean(u.FsPath())
	}
	return path
}
