package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"flate/internal/views/editor"
	"flate/internal/workspace/config"
)

// renderCommand takes the URI of an open file, and returns what that renders to.
const renderCommand = "flate.render"

// CodeAction implements [protocol.Server].
func (s *server) CodeAction(
	ctx context.Context, params *protocol.CodeActionParams,
) ([]protocol.CommandOrCodeAction, error) {
	actions := []protocol.CommandOrCodeAction{}
	file, seen, err := s.await(ctx, params.TextDocument.URI)
	if err != nil || len(seen.views) == 0 {
		return actions, err
	}
	s.asking.Lock()
	defer s.asking.Unlock()
	view := seen.views[0]
	var silenced []string
	for _, f := range view.Report.Findings {
		line := uint32(max(f.Place().Line, 1) - 1)
		if f.Place().File != file.Name || line < params.Range.Start.Line || line > params.Range.End.Line {
			continue
		}
		offer := func(title string, edit *protocol.WorkspaceEdit) {
			actions = append(actions, &protocol.CodeAction{
				Title: title, Kind: new(protocol.CodeActionKindQuickFix), Edit: edit,
				Diagnostics: []protocol.Diagnostic{diagnosticOf(view.Report, f, file)},
			})
		}
		for _, fix := range editor.Fixes(file, f) {
			edits := []protocol.TextEdit{{Range: rangeOf(file, fix.Span), NewText: fix.Text}}
			offer(fix.Title, &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{params.TextDocument.URI: edits}})
		}
		if f.IsWarning() && !slices.Contains(silenced, f.ID) {
			silenced = append(silenced, f.ID)
			if edit := s.silenceEverywhere(seen.root, f.ID); edit != nil {
				offer("Silence "+f.ID+" in "+config.Name, edit)
			}
		}
	}
	if len(params.Context.Only) == 0 && slices.ContainsFunc(seen.views, func(v *editor.View) bool { return v.Reads(file.Name) }) {
		argument, _ := json.Marshal(params.TextDocument.URI.String()) // a string
		actions = append(actions, &protocol.Command{
			Title: "Show what this file renders to", Command: renderCommand, Arguments: []protocol.LSPAny{argument},
		})
	}
	return actions, nil
}

// silenceEverywhere returns the edit that adds a warning to those that the repository's file silences, or nil if
// that is broken.
func (s *server) silenceEverywhere(root, id string) *protocol.WorkspaceEdit {
	name := filepath.Join(root, config.Name)
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil // a link could lead to any file of the user's
	}
	old, err := os.ReadFile(name)
	edit := &protocol.WorkspaceEdit{}
	if errors.Is(err, fs.ErrNotExist) {
		create := &protocol.CreateFile{
			Kind: "create", URI: uri.File(name), Options: &protocol.CreateFileOptions{IgnoreIfExists: new(true)},
		}
		edit.DocumentChanges = append(edit.DocumentChanges, create)
	} else if err != nil {
		return nil
	}
	s.mu.Lock()
	if d := s.documents[name]; d != nil {
		old = d.text
	}
	s.mu.Unlock()
	text, err := config.Amend(old, []config.Addition{{Key: "silence", YAML: id, InList: true}})
	if err != nil {
		return nil
	}
	file := editor.NewFile(config.Name, old)
	whole := protocol.Range{End: rangeOf(file, file.Whole(len(file.Lines)-1)).End}
	change := &protocol.TextDocumentEdit{
		Edits: []protocol.TextDocumentEditElement{&protocol.TextEdit{Range: whole, NewText: string(text)}},
	}
	change.TextDocument.URI = uri.File(name)
	edit.DocumentChanges = append(edit.DocumentChanges, change)
	return edit
}

// ExecuteCommand implements [protocol.Server]. It also has the editor show the render, if that can.
func (s *server) ExecuteCommand(ctx context.Context, params *protocol.ExecuteCommandParams) (protocol.LSPAny, error) {
	var address uri.URI
	if params.Command != renderCommand || len(params.Arguments) != 1 ||
		protocol.Unmarshal(params.Arguments[0], &address) != nil {
		return nil, errors.New("the one command is " + renderCommand + ", with the URI of an open file")
	}
	file, seen, err := s.await(ctx, address)
	if err != nil {
		return nil, err
	}
	text := ""
	if len(seen.views) > 0 {
		s.asking.Lock()
		text = seen.views[0].Render(file.Name)
		s.asking.Unlock()
	}
	if text == "" {
		text = "# No cluster applies anything from this file. If it should, look at the errors.\n"
	}
	if s.showsFiles {
		if err := s.showText(ctx, "rendered-"+path.Base(file.Name), text); err != nil {
			return nil, err
		}
	}
	return json.Marshal(text)
}

// showText writes a text to a file that lasts as long as the server, and has the editor open that.
func (s *server) showText(ctx context.Context, name, text string) (err error) {
	s.mu.Lock()
	if s.scratch == "" {
		s.scratch, err = os.MkdirTemp("", "flate-lsp-")
	}
	name = filepath.Join(s.scratch, name)
	s.mu.Unlock()
	if err == nil {
		err = os.WriteFile(name, []byte(text), 0o600)
	}
	if err == nil {
		_, err = s.client.ShowDocument(ctx, &protocol.ShowDocumentParams{URI: uri.File(name), TakeFocus: new(true)})
	}
	return err
}
