package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Bounds say what a collection leaves.
type Bounds struct {
	// Size is the most that all entries may take, in bytes.
	Size int64
	// Unused is how long an entry may go unread.
	Unused time.Duration
}

// DefaultBounds are those that [Cache.Tidy] keeps to.
var DefaultBounds = Bounds{Size: 2 << 30, Unused: 30 * 24 * time.Hour}

const (
	// tidiedFile has the time of the last collection.
	tidiedFile = "tidied"
	tidyEvery  = 24 * time.Hour
	// abandonedAfter is the age at which a temporary file belongs to no running process.
	abandonedAfter = time.Hour
)

// A Usage counts files.
type Usage struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (u *Usage) add(e entry) {
	u.Entries++
	u.Bytes += e.Size()
}

// Contents says what a cache holds.
type Contents struct {
	Downloads  Usage `json:"downloads"`
	References Usage `json:"references"`
	Renders    Usage `json:"renders"`
}

type entry struct {
	fs.FileInfo
	dir string
}

// entries lists the files that flate wrote, and no others, whatever directory the user named.
func (c *Cache) entries() (all []entry, err error) {
	for _, dir := range []string{blobDir, recordDir, renderDir} {
		list, listErr := os.ReadDir(filepath.Join(c.dir, dir))
		if c.dir == "" || errors.Is(listErr, fs.ErrNotExist) {
			continue
		}
		err = errors.Join(err, listErr)
		for _, item := range list {
			info, err := item.Info()
			if e := (entry{info, dir}); err == nil && info.Mode().IsRegular() && (IsTemporary(e.Name()) || ValidDigest("sha256:"+e.Name())) {
				all = append(all, e)
			}
		}
	}
	return all, err
}

// Contents measures the cache on disk.
func (c *Cache) Contents() (Contents, error) {
	var contents Contents
	parts := map[string]*Usage{blobDir: &contents.Downloads, recordDir: &contents.References, renderDir: &contents.Renders}
	entries, err := c.entries()
	for _, e := range entries {
		parts[e.dir].add(e)
	}
	return contents, err
}

// Collect removes the entries that were read longest ago until the rest is
// within bounds. Other runs may go on meanwhile: what they lose is a miss.
func (c *Cache) Collect(bounds Bounds, now time.Time) (removed, kept Usage, err error) {
	entries, err := c.entries()
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	var newer Usage
	for _, e := range entries {
		age := now.Sub(e.ModTime())
		newer.add(e)
		keep := newer.Bytes <= bounds.Size && age < bounds.Unused
		if IsTemporary(e.Name()) {
			keep = age < abandonedAfter
		}
		if !keep {
			removeErr := os.Remove(filepath.Join(c.dir, e.dir, e.Name()))
			if removeErr == nil || errors.Is(removeErr, fs.ErrNotExist) {
				removed.add(e)
				continue
			}
			if err == nil {
				err = removeErr
			}
		}
		kept.add(e)
	}
	return removed, kept, err
}

// Tidy collects to [DefaultBounds], at most once a day. It is called after each run, and never fails one.
func (c *Cache) Tidy(now time.Time) {
	marker := filepath.Join(c.dir, tidiedFile)
	last, err := os.Stat(marker)
	if c.dir == "" || err == nil && now.Sub(last.ModTime()) < tidyEvery {
		return
	}
	if WriteFile(marker, nil, 0o600) == nil && err == nil {
		_, _, _ = c.Collect(DefaultBounds, now)
	}
}
