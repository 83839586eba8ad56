package lsp

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/workspace"
)

// A client is an editor that has a copy of fixtures/shop open.
type client struct {
	protocol.UnimplementedClient

	t      *testing.T
	server protocol.Server
	root   string
	texts  map[string]string
	// version counts the edits of all files.
	version int32

	mu        sync.Mutex
	published map[string][]protocol.Diagnostic
	shown     []string
	// news has a value after each publication.
	news chan struct{}
}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (c *client) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// connect serves the fixture, with further files given as names and texts.
func connect(t *testing.T, files ...string) *client {
	t.Parallel()
	c := &client{t: t, texts: map[string]string{}, published: map[string][]protocol.Diagnostic{}, news: make(chan struct{}, 1)}
	c.root = must[string](t)(filepath.EvalSymlinks(t.TempDir()))
	c.check(os.CopyFS(c.root, os.DirFS("../../../fixtures/shop")))
	for file := range slices.Chunk(append(files, ".flate.yaml", "version: 1\n"), 2) {
		c.save(file[0], file[1])
	}
	near, far := net.Pipe()
	kept, ended := &workspace.Resident{}, make(chan error)
	go func() {
		ended <- Serve(context.Background(), far, func(folder string) (*workspace.Workspace, error) {
			return workspace.Open("", workspace.Options{
				From: folder, Resident: kept, Getenv: os.Getenv, Now: time.Now,
				Fetch: workspace.FetchOptions{NoCache: true, Offline: true, Timeout: time.Second, Refresh: time.Hour},
			})
		})
	}()
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(near), jsonrpc2.WithCodec(codec{}))
	conn.Go(context.Background(), protocol.ClientHandler(c, jsonrpc2.MethodNotFoundHandler))
	c.server = protocol.ServerDispatcher(conn)
	params := &protocol.InitializeParams{}
	params.WorkspaceFolders = protocol.NewNullable([]protocol.WorkspaceFolder{{URI: uri.File(c.root)}})
	params.Capabilities.Window = &protocol.WindowClientCapabilities{ShowDocument: &protocol.ShowDocumentClientCapabilities{Support: true}}
	must[*protocol.InitializeResult](t)(c.server.Initialize(t.Context(), params))
	c.check(c.server.Initialized(t.Context(), &protocol.InitializedParams{}))
	t.Cleanup(func() {
		c.check(c.server.Shutdown(context.Background()))
		c.check(c.server.Exit(context.Background()))
		c.check(<-ended)
		_ = conn.Close()
	})
	return c
}

func (c *client) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.published[nameIn(c.root, params.URI.FsPath())] = params.Diagnostics
	select {
	case c.news <- struct{}{}:
	default:
	}
	return nil
}

func (c *client) ShowDocument(_ context.Context, params *protocol.ShowDocumentParams) (*protocol.ShowDocumentResult, error) {
	text, err := os.ReadFile(params.URI.FsPath())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shown = append(c.shown, string(text))
	return &protocol.ShowDocumentResult{Success: true}, err
}

func (c *client) LogMessage(context.Context, *protocol.LogMessageParams) error   { return nil }
func (c *client) ShowMessage(context.Context, *protocol.ShowMessageParams) error { return nil }

func (c *client) save(name, text string) {
	c.check(os.MkdirAll(filepath.Join(c.root, filepath.Dir(name)), 0o700))
	c.check(os.WriteFile(filepath.Join(c.root, name), []byte(text), 0o600))
}

func (c *client) document(name string) protocol.TextDocumentIdentifier {
	id := protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(c.root, name))}
	if _, open := c.texts[name]; !open {
		c.texts[name] = string(must[[]byte](c.t)(os.ReadFile(id.URI.FsPath())))
		item := protocol.TextDocumentItem{URI: id.URI, LanguageID: "yaml", Text: c.texts[name]}
		c.check(c.server.DidOpen(c.t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: item}))
	}
	return id
}

// edit replaces a text in a file, without saving it.
func (c *client) edit(name, old, now string) {
	c.t.Helper()
	params := &protocol.DidChangeTextDocumentParams{}
	c.version++
	params.TextDocument.TextDocumentIdentifier, params.TextDocument.Version = c.document(name), c.version
	if !strings.Contains(c.texts[name], old) {
		c.t.Fatalf("%s has no %q", name, old)
	}
	c.texts[name] = strings.Replace(c.texts[name], old, now, 1)
	params.ContentChanges = append(params.ContentChanges, &protocol.TextDocumentContentChangeWholeDocument{Text: c.texts[name]})
	c.check(c.server.DidChange(c.t.Context(), params))
}

// at returns the position just after a text.
func (c *client) at(name, text string) protocol.TextDocumentPositionParams {
	c.t.Helper()
	id := c.document(name)
	before, _, found := strings.Cut(c.texts[name], text)
	if !found {
		c.t.Fatalf("%s has no %q", name, text)
	}
	lines := strings.Split(before+text, "\n")
	column := len(utf16.Encode([]rune(lines[len(lines)-1])))
	return protocol.TextDocumentPositionParams{TextDocument: id, Position: protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(column)}}
}

func (c *client) hover(name, text string) string {
	hover := must[*protocol.Hover](c.t)(c.server.Hover(c.t.Context(), &protocol.HoverParams{TextDocumentPositionParams: c.at(name, text)}))
	if hover == nil {
		return ""
	}
	content, _ := hover.Contents.(*protocol.MarkupContent)
	return content.Value
}

// diagnostics returns a line for each, once the server has caught up.
func (c *client) diagnostics() string {
	c.hover("platform/namespace.yaml", "")
	c.mu.Lock()
	defer c.mu.Unlock()
	var lines []string
	for name, all := range c.published {
		for _, d := range all {
			lines = append(lines, fmt.Sprintf("%s:%d %v", name, d.Range.Start.Line+1, d.Code))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// apply makes an edit of one file.
func (c *client) apply(name string, edit protocol.TextEdit) {
	lines := strings.SplitAfter(c.texts[name], "\n")
	offset := func(p protocol.Position) int { return len(strings.Join(lines[:p.Line], "")) + int(p.Character) }
	text := c.texts[name]
	c.edit(name, text, text[:offset(edit.Range.Start)]+edit.NewText+text[offset(edit.Range.End):])
}
