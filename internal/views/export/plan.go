package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/diag/terminal"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
)

// An Action is what happens to a file.
type Action string

// The actions.
const (
	Added     Action = "added"
	Updated   Action = "updated"
	Removed   Action = "removed"
	Unchanged Action = "unchanged"
)

// A Change is one line of a plan.
type Change struct {
	Action Action
	// File is relative to the directory, with slashes.
	File string
}

// A Plan is the difference between a directory and an export.
type Plan struct {
	// Changes is sorted by file, with the parent's kustomization file last.
	Changes []Change
	// Skipped names the objects that the options leave out.
	Skipped []manifest.ID

	// dir is absolute, and no symbolic link.
	dir string
	// old and new hold the files that dir has and is to have. What is no regular file has nil content.
	old, new map[string][]byte
	// parentFile is empty unless it is to get the content parent.
	parentFile string
	parent     []byte
}

func (p *Plan) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }

// open reads a directory, if it is flate's to replace.
func open(dir string) (*Plan, error) {
	resolved, err := checkout.Resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot export to %s: %w", dir, err)
	}
	p := &Plan{dir: resolved, old: map[string][]byte{}, new: map[string][]byte{}}
	if err := p.read(); err != nil {
		return nil, fmt.Errorf("cannot export to %s: %w", dir, err)
	}
	return p, nil
}

func (p *Plan) read() error {
	entries, err := os.ReadDir(p.dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	if index, _ := os.ReadFile(p.path(indexFile)); !isIndex(index) {
		return ErrNotOwned
	}
	return fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git":
			err = fmt.Errorf("it holds %s, which an export would remove; export to a directory inside that repository", name)
		case entry.Type().IsRegular():
			p.old[name], err = os.ReadFile(p.path(name))
		case !entry.IsDir():
			p.old[name] = nil
		}
		return err
	})
}

func (p *Plan) compare() {
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.old)), maps.Keys(p.new))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		before, existed := p.old[name]
		action := Updated
		switch after, stays := p.new[name]; {
		case !existed:
			action = Added
		case !stays:
			action = Removed
		case bytes.Equal(manifest.Text(before), manifest.Text(after)): // Git may have changed the line ends
			action, p.new[name] = Unchanged, before
		}
		p.Changes = append(p.Changes, Change{action, name})
	}
}

func (p *Plan) count(action Action) (n int) {
	for _, change := range p.Changes {
		if change.Action == action {
			n++
		}
	}
	return n
}

// Drifted reports whether [Plan.Apply] would change anything.
func (p *Plan) Drifted() bool { return p.count(Unchanged) < len(p.Changes) }

// Write prints the changes and a count. It names the unchanged files only if all is set.
func (p *Plan) Write(w io.Writer, all bool) error {
	var text strings.Builder
	for _, change := range p.Changes {
		if all || change.Action != Unchanged {
			fmt.Fprintf(&text, "%-9s %s\n", change.Action, terminal.Line(change.File))
		}
	}
	fmt.Fprintf(&text, "%d added, %d updated, %d removed, %d unchanged\n", p.count(Added), p.count(Updated),
		p.count(Removed), p.count(Unchanged))
	_, err := io.WriteString(w, text.String())
	return err
}
