// Package watch waits for files to change.
package watch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"flate/internal/files/atomicfile"
	"flate/internal/files/checkout"
)

// quiet is how long the files must rest: an editor's save, or a change of branch, is many events.
const quiet = 60 * time.Millisecond

// A Watcher belongs to one goroutine.
type Watcher struct {
	events *fsnotify.Watcher
	// files holds the single files that are watched, and trees the directories, each as it was last seen.
	files   map[string]bool
	trees   map[string]fs.FS
	written []string
}

// New returns a Watcher that passes over the files that the caller itself writes.
func New(written ...string) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	w := &Watcher{events: events, files: map[string]bool{}, trees: map[string]fs.FS{}}
	for _, path := range written {
		w.written = append(w.written, absolute(path))
	}
	return w, nil
}

// Close ends all watches.
func (w *Watcher) Close() { _ = w.events.Close() }

func absolute(path string) string {
	path, _ = filepath.Abs(path) // without a working directory nothing has run
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// Add watches files, and directories with all below them that Git does not ignore. Empty paths are passed over.
func (w *Watcher) Add(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			continue
		case info.IsDir():
			err = w.addTree(path)
		case info.Mode().IsRegular():
			// Editors replace a file, so it is its directory that is watched.
			w.files[absolute(path)], err = true, w.events.Add(filepath.Dir(absolute(path)))
		}
		if err != nil {
			return fmt.Errorf("cannot watch %s: %w", path, err)
		}
	}
	return nil
}

func (w *Watcher) addTree(path string) error {
	dir, err := checkout.OpenRoot(path)
	if err != nil {
		return err
	}
	w.trees[dir.Root] = dir.Tree()
	return filepath.WalkDir(dir.Root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // it has gone meanwhile, or the run reports it
		}
		if entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err := w.events.Add(name); err != nil && !os.IsNotExist(err) {
			return err
		}
		// An empty directory is about to get files. One with only ignored ones is not looked into.
		if entries, _ := os.ReadDir(name); name != dir.Root && len(entries) > 1 && !holds(dir.Tree(), dir.Root, name) {
			return fs.SkipDir
		}
		return nil
	})
}

func holds(tree fs.FS, root, path string) bool {
	name, err := filepath.Rel(root, path)
	if err == nil {
		_, err = fs.Stat(tree, filepath.ToSlash(name))
	}
	return err == nil
}

// Wait returns the name of a file that has changed since it was added or last reported.
func (w *Watcher) Wait(ctx context.Context) (string, error) {
	var paths []string
	var rested <-chan time.Time
	for {
		select {
		case event := <-w.events.Events:
			if event.Op != fsnotify.Chmod && !slices.Contains(w.written, event.Name) {
				paths, rested = append(paths, event.Name), time.After(quiet)
			}
		case <-w.events.Errors:
			return "something", nil // events were lost
		case <-rested:
			if name := w.relevant(paths); name != "" {
				return name, nil
			}
			paths = nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// relevant returns the first path that a watched tree held or now holds, which leaves out editors' own files.
func (w *Watcher) relevant(paths []string) string {
	if i := slices.IndexFunc(paths, func(path string) bool { return w.files[path] }); i >= 0 {
		return paths[i]
	}
	for root, before := range w.trees {
		_ = w.addTree(root) // new directories are watched from now on, and a run reports any fault
		for _, path := range paths {
			name := strings.TrimPrefix(path, root+string(filepath.Separator))
			if !isScratch(name) && (holds(before, root, path) || holds(w.trees[root], root, path) ||
				filepath.Base(name) == ".flate.yaml") {
				return name
			}
		}
	}
	return ""
}

func isScratch(name string) bool {
	name = filepath.Base(name)
	return strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".swp") || strings.HasPrefix(name, ".#") ||
		atomicfile.IsTemporary(name)
}
