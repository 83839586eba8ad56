package workspace

import (
	"path"
	"reflect"
	"slices"
	"time"

	"flate/internal/cache/memo"
	"flate/internal/fetch"
	"flate/internal/fetch/ignore"
	"flate/internal/files/checkout"
	"flate/internal/files/filetree"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/version"
)

// A Resident outlives runs, and the workspaces that are opened with it one after the other. It keeps charts,
// schemas, renders and reconciliations, so that a run after an edit does only what the edit has touched.
// Its answers are those of a run without it. It serves one caller at a time, and the zero value is ready.
type Resident struct {
	shared *simulate.Shared
	table  *memo.Table
	// client says what that of shared was made from, and when. doubted tells that it could not reach a host.
	client  clientKey
	made    time.Time
	doubted bool

	// files is the work tree of the last run. memory and found hold for that.
	files  *checkout.Checkout
	memory *simulate.Memory
	found  *finding
}

type clientKey struct {
	FetchOptions
	concurrency int
	remotes     []string
}

// A finding is what discovery has made of a path.
type finding struct {
	dir      string
	declared []discovery.Entry
	discovery.Found
}

// SetUnsaved lays the texts of an editor over the work tree, by their slash paths from its root, in place of any
// earlier ones.
func (w *Workspace) SetUnsaved(texts map[string][]byte) {
	w.Checkout, w.unsaved = w.saved.WithUnsaved(texts), len(texts) > 0
}

// share returns what all runs have in common. A workspace that has just been opened gets a new client
// if the old one would keep a moving reference from moving, or a host from being tried again.
func (w *Workspace) share() *simulate.Shared {
	r := w.kept
	if w.connected {
		return r.shared
	}
	w.connected = true
	key := clientKey{w.Fetch, w.Concurrency, w.Checkout.Remotes}
	switch {
	case r.shared == nil || key.NoCache != r.client.NoCache:
		r.table = memo.New(w.sources.Cache.Renders(), version.Build())
		if w.Fetch.RenderAll {
			r.table = memo.New(nil, "")
		}
		r.shared = simulate.NewShared(fetch.New(w.sources), r.table, w.Concurrency)
	case r.doubted || w.sources.Vendor != nil || w.Now().Sub(r.made) >= w.Fetch.Refresh || !reflect.DeepEqual(key, r.client):
		r.shared = r.shared.Renewed(fetch.New(w.sources), w.Concurrency)
	default:
		return r.shared
	}
	r.client, r.made, r.doubted, r.files = key, w.Now(), false, nil
	return r.shared
}

// catchUp forgets what the files have outdated since the last run.
func (w *Workspace) catchUp() {
	w.share()
	r, now := w.kept, w.Checkout
	if w.Resident == nil {
		return
	}
	r.shared.Trim()
	r.table.SetReadOnly(w.unsaved)
	var edited []string
	sameLayout := r.files != nil && r.files.Root == now.Root
	if sameLayout {
		edited, sameLayout = filetree.Edits(r.files.Tree(), now.Tree())
	}
	if !sameLayout || slices.ContainsFunc(edited, shapesArtifacts) {
		r.memory, r.found, edited = &simulate.Memory{}, nil, nil
	}
	if slices.ContainsFunc(edited, func(file string) bool { return !discovery.Unmoved(r.files.Tree(), now.Tree(), file) }) {
		r.found = nil
	}
	r.memory.Next(edited)
	r.files = now
}

// shapesArtifacts reports whether a file decides which others a source holds.
func shapesArtifacts(file string) bool {
	return path.Base(file) == ignore.FileName || path.Base(file) == ".gitmodules"
}

// memoryOf returns the reconciliations that hold for a state of the repository, or nil. Nothing follows the edits of
// another directory.
func (w *Workspace) memoryOf(state *checkout.Checkout) *simulate.Memory {
	if _, isCommit := state.Identity(); isCommit || state == w.kept.files {
		return w.kept.memory
	}
	return nil
}

// find is [discovery.Find], whose answer for the work tree is kept.
func (w *Workspace) find(state *checkout.Checkout, dir string, declared []discovery.Entry) discovery.Found {
	r := w.kept
	if state != r.files {
		return discovery.Find(state.Tree(), dir, declared)
	}
	if r.found == nil || r.found.dir != dir || !reflect.DeepEqual(r.found.declared, declared) {
		r.found = &finding{dir, declared, discovery.Find(state.Tree(), dir, declared)}
	}
	return r.found.Found
}
