package lsp

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/manifest"
	"flate/internal/views/editor"
)

// A document is one version of a file that the editor has open. It is never changed.
type document struct {
	uri     uri.URI
	version int32
	text    []byte
	// fault says why the text does not parse. sound is the last text that did, if any, and runs go on with that.
	fault *manifest.SyntaxError
	sound []byte
}

// edit makes a change under the lock, and has the workspace run again.
func (s *server) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.edits++
	s.cancel()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *server) setText(u uri.URI, version int32, text string) {
	path := pathOf(u)
	next := &document{uri: u, version: version, text: []byte(text)}
	next.fault, next.sound = editor.Syntax(filepath.ToSlash(path), next.text), next.text
	s.edit(func() {
		if last := s.documents[path]; next.fault != nil && last != nil {
			next.sound = last.sound
		}
		s.documents[path] = next
	})
}

// DidOpen implements [protocol.Server].
func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	s.setText(params.TextDocument.URI, params.TextDocument.Version, params.TextDocument.Text)
	return nil
}

// DidChange implements [protocol.Server].
func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	for _, change := range params.ContentChanges {
		if whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument); ok {
			s.setText(params.TextDocument.URI, params.TextDocument.Version, whole.Text)
		}
	}
	return nil
}

// DidSave implements [protocol.Server].
func (s *server) DidSave(context.Context, *protocol.DidSaveTextDocumentParams) error {
	s.changedOnDisk()
	return nil
}

// DidClose implements [protocol.Server].
func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	s.edit(func() { delete(s.documents, pathOf(params.TextDocument.URI)) })
	return nil
}

// DidChangeWatchedFiles implements [protocol.Server].
func (s *server) DidChangeWatchedFiles(context.Context, *protocol.DidChangeWatchedFilesParams) error {
	s.changedOnDisk()
	return nil
}

func (s *server) changedOnDisk() { s.edit(func() { s.reopen = true }) }

// nameIn returns the slash path of a file below a root, or "".
func nameIn(root, path string) string {
	name, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(name) {
		return ""
	}
	return filepath.ToSlash(name)
}

// unsaved returns the texts of the documents below a root that differ from their files.
func unsaved(root string, documents map[string]*document) map[string][]byte {
	texts := map[string][]byte{}
	for path, d := range documents {
		if name := nameIn(root, path); name != "" {
			if saved, err := os.ReadFile(path); err != nil || !bytes.Equal(saved, d.sound) {
				texts[name] = d.sound
			}
		}
	}
	return texts
}

// pointOf converts a position of the protocol, which counts the units of UTF-16.
func pointOf(f editor.File, p protocol.Position) editor.Point {
	units := utf16.Encode([]rune(f.Line(int(p.Line))))
	return editor.Point{Line: int(p.Line), Column: len(utf16.Decode(units[:min(int(p.Character), len(units))]))}
}

func rangeOf(f editor.File, s editor.Span) protocol.Range {
	line := []rune(f.Line(s.Line))
	at := func(column int) protocol.Position {
		return protocol.Position{Line: uint32(s.Line), Character: uint32(len(utf16.Encode(line[:min(column, len(line))])))}
	}
	return protocol.Range{Start: at(s.From), End: at(s.To)}
}
