package lsp

import (
	"context"
	"path/filepath"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/views/editor"
)

// await returns a document as it is now, and the snapshot of that or a later edit. The file has no name if it is
// none of the workspace.
func (s *server) await(ctx context.Context, u uri.URI) (editor.File, *snapshot, error) {
	path := pathOf(u)
	s.mu.Lock()
	d, edits := s.documents[path], s.edits
	s.mu.Unlock()
	jsonrpc2.Async(ctx)
	for {
		s.mu.Lock()
		seen, changed := s.seen, s.changed
		s.mu.Unlock()
		if d == nil || seen.edits >= edits {
			if d == nil || nameIn(seen.root, path) == "" {
				return editor.File{}, &snapshot{}, nil
			}
			return editor.NewFile(nameIn(seen.root, path), d.text), seen, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return editor.File{}, nil, protocol.ErrRequestCancelled
		}
	}
}

// ask puts a question about a position to each view in turn, until one has an answer.
func (s *server) ask(
	ctx context.Context, at protocol.TextDocumentPositionParams, question func(*editor.View, editor.File,
		editor.Point) (answered bool),
) error {
	file, seen, err := s.await(ctx, at.TextDocument.URI)
	if err != nil {
		return err
	}
	s.asking.Lock()
	defer s.asking.Unlock()
	for _, view := range seen.views {
		if question(view, file, pointOf(file, at.Position)) {
			break
		}
	}
	return nil
}

// Hover implements [protocol.Server]. The text is plain, since it quotes charts and manifests.
func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (hover *protocol.Hover, _ error) {
	remark := ""
	err := s.ask(ctx, params.TextDocumentPositionParams, func(view *editor.View, f editor.File, p editor.Point) bool {
		if text := view.Hover(f, p); text != "" {
			hover = &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: text + remark}}
		}
		remark = "\n\nThis is how it was before the latest errors."
		return hover != nil
	})
	return hover, err
}

// Definition implements [protocol.Server].
func (s *server) Definition(ctx context.Context, params *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	found := protocol.LocationSlice{}
	err := s.ask(ctx, params.TextDocumentPositionParams, func(view *editor.View, f editor.File, p editor.Point) bool {
		for _, at := range view.Definitions(f, p) {
			path := filepath.Join(view.Result.Checkout.Root, at.File)
			if filepath.IsAbs(at.File) {
				path = at.File
			}
			start := protocol.Position{Line: uint32(max(at.Line, 1) - 1)}
			found = append(found, protocol.Location{URI: uri.File(path), Range: protocol.Range{Start: start, End: start}})
		}
		return len(found) > 0
	})
	return found, err
}

// Completion implements [protocol.Server].
func (s *server) Completion(ctx context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	items := protocol.CompletionItemSlice{}
	err := s.ask(ctx, params.TextDocumentPositionParams, func(view *editor.View, f editor.File, p editor.Point) bool {
		found, word := view.Complete(f, p)
		for _, c := range found {
			items = append(items, protocol.CompletionItem{
				Label: c.Label, Detail: protocol.NewOptional(c.Detail), Documentation: protocol.String(c.Documentation),
				TextEdit: &protocol.TextEdit{Range: rangeOf(f, word), NewText: c.Label + c.Suffix},
			})
		}
		return len(items) > 0
	})
	return items, err
}
