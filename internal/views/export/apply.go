package export

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/files/atomicfile"
)

// Apply carries the plan out. The new content is written beside the directory
// and then swapped in, so whatever ends it early leaves the old content whole.
// The parent never lists a directory that is not there.
func (p *Plan) Apply(ctx context.Context) error {
	changed := slices.ContainsFunc(p.Changes, func(c Change) bool {
		return c.Action != Unchanged && !strings.HasPrefix(c.File, "../")
	})
	siblings, _ := os.ReadDir(filepath.Dir(p.dir)) // none, if the parent is still to be made
	var err error
	if len(p.new) > 0 && changed {
		err = p.replace(ctx)
	}
	if err == nil {
		err = p.writeParent()
	}
	if err == nil && len(p.new) == 0 {
		err = p.discard(p.dir)
	}
	// What a killed export left behind goes only now, since it may be the old content.
	for _, sibling := range siblings {
		if err == nil && strings.HasPrefix(sibling.Name(), p.scratchPrefix()) {
			err = p.discard(filepath.Join(filepath.Dir(p.dir), sibling.Name()))
		}
	}
	return err
}

// scratchPrefix starts the names of the directory's temporary siblings.
func (p *Plan) scratchPrefix() string { return "." + filepath.Base(p.dir) + ".flate-" }

func (p *Plan) scratch() string {
	return filepath.Join(filepath.Dir(p.dir), p.scratchPrefix()+strings.ToLower(rand.Text()[:10]))
}

func (p *Plan) replace(ctx context.Context) (err error) {
	staged := p.scratch()
	defer func() { err = errors.Join(err, os.RemoveAll(staged)) }()
	if err := os.MkdirAll(staged, 0o777); err != nil {
		return err
	}
	for name, content := range p.new {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := stage(staged, name, content); err != nil {
			return err
		}
	}
	if _, absent := os.Lstat(p.dir); absent != nil {
		return os.Rename(staged, p.dir)
	}
	return exchange(staged, p.dir, p.scratch())
}

// stage fails if dir has gone, so that it is never swapped in with a part of its files.
func stage(dir, name string, content []byte) error {
	parts := strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		dir = filepath.Join(dir, part)
		if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, parts[len(parts)-1]), content, 0o666)
}

// discard removes a directory all at once, as far as anyone who looks for it can tell.
func (p *Plan) discard(dir string) error {
	gone := p.scratch()
	if err := os.Rename(dir, gone); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(gone)
}

// exchangeInSteps swaps two directories by way of a third name. If it is killed
// between the first two steps, the old content is whole under that name.
func exchangeInSteps(staged, dir, aside string) error {
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return errors.Join(err, os.Rename(aside, dir))
	}
	return os.Rename(aside, staged)
}

func (p *Plan) writeParent() error {
	if p.parentFile == "" {
		return nil
	}
	return atomicfile.Replace(p.parentFile, p.parent)
}
