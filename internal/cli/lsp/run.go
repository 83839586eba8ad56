package lsp

import (
	"context"
	"maps"
	"sync"

	"go.lsp.dev/protocol"

	"flate/internal/trouble"
	"flate/internal/views/editor"
	"flate/internal/views/report"
	"flate/internal/workspace"
	"flate/internal/workspace/watch"
)

// A snapshot is what one run has found.
type snapshot struct {
	// edits counts those that it has seen.
	edits int
	root  string
	// views holds that of the run, and then a recent one with fewer errors, if there was one.
	// A half-typed manifest often hides the very object that the user wants to know about.
	views []*editor.View
}

// A runner owns the workspace.
type runner struct {
	*server
	workspace *workspace.Workspace
	// published holds what each file was last told, by path, and said the messages that are not to be repeated.
	published map[string]publication
	said      map[string]bool

	watching sync.WaitGroup
	watched  bool
}

// run answers edits until ctx ends.
func (s *server) run(ctx context.Context) {
	r := &runner{server: s, published: map[string]publication{}, said: map[string]bool{}}
	defer r.watching.Wait()
	defer r.close()
	for _, next := range []chan struct{}{s.started, s.wake} {
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
	for {
		r.answer(ctx)
		select {
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) close() {
	if r.workspace != nil {
		r.workspace.Close()
	}
}

// answer runs the workspace on the documents as they are now, and publishes the findings unless an edit overtakes it.
func (r *runner) answer(ctx context.Context) {
	run, cancel := context.WithCancel(ctx)
	defer cancel()
	r.mu.Lock()
	next, last := &snapshot{edits: r.edits}, r.seen
	documents, reopen := maps.Clone(r.documents), r.reopen
	r.cancel, r.reopen = cancel, false
	r.mu.Unlock()

	view, err := r.test(ctx, run, documents, reopen)
	if run.Err() != nil {
		return
	}
	if err != nil {
		r.say(ctx, protocol.MessageTypeError, err.Error())
		r.publish(ctx, nil)
	} else {
		next.root, next.views = view.Result.Checkout.Root, []*editor.View{view}
		if n := len(last.views); n > 0 && !reopen && last.views[n-1].Report.Summary.Errors < view.Report.Summary.Errors {
			next.views = append(next.views, last.views[n-1])
		}
		r.publish(ctx, r.diagnose(ctx, view, documents))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.seen, r.changed = next, make(chan struct{})
}

// test does what flate test does. session outlasts run.
func (r *runner) test(
	session, run context.Context, documents map[string]*document, reopen bool,
) (_ *editor.View, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = trouble.Errorf("recovered from a panic: %v", cause)
		}
	}()
	if reopen || r.workspace == nil {
		r.close()
		r.workspace, err = r.open(r.folder)
		r.watch(session)
		if err != nil {
			return nil, err
		}
	}
	w := r.workspace
	w.SetUnsaved(unsaved(w.Checkout.Root, documents))
	var selection workspace.Selection
	if err := selection.Compile(); err != nil {
		return nil, err
	}
	result, err := w.Run(run, workspace.Task{Admit: true, Selection: &selection})
	for _, note := range w.Notes() {
		r.say(session, protocol.MessageTypeLog, note)
	}
	if err != nil {
		return nil, err
	}
	options := report.Options{Levels: w.Levels(), Lint: w.Lint()}
	options.Selected, err = selection.Reported(result)
	if err != nil {
		return nil, err
	}
	return editor.New(result, report.New(result, options)), nil
}

// watch follows the changes on disk, since few editors tell of a change of branch.
func (r *runner) watch(ctx context.Context) {
	if r.watched || r.workspace == nil {
		return
	}
	r.watched = true
	paths := []string{r.workspace.Checkout.Root, r.workspace.Config}
	r.watching.Go(func() {
		watcher, err := watch.New()
		if err == nil {
			defer watcher.Close()
			err = watcher.Add(paths...)
		}
		for err == nil {
			_, err = watcher.Wait(ctx)
			if err == nil {
				r.changedOnDisk()
			}
		}
		if ctx.Err() == nil {
			r.show(ctx, protocol.MessageTypeWarning, err.Error()+"; files are read again only when you save one")
		}
	})
}

// say tells the user something once.
func (r *runner) say(ctx context.Context, kind protocol.MessageType, text string) {
	const most = 1000
	if len(r.said) > most {
		clear(r.said)
	}
	if !r.said[text] {
		r.said[text] = true
		r.show(ctx, kind, text)
	}
}

// show sends a message. If the client has gone, the connection ends anyway.
func (s *server) show(ctx context.Context, kind protocol.MessageType, text string) {
	if kind == protocol.MessageTypeLog {
		_ = s.client.LogMessage(ctx, &protocol.LogMessageParams{Type: kind, Message: text})
		return
	}
	_ = s.client.ShowMessage(ctx, &protocol.ShowMessageParams{Type: kind, Message: "flate: " + text})
}
