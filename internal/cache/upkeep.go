package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"flate/internal/files/atomicfile"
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
			if err == nil && info.Mode().IsRegular() && ValidDigest("sha256:"+item.Name()) {
				all = append(all, entry{info, dir})
			}
		}
	}
	return all, err
}

// Contents measures the cache on disk.
func (c *Cache) Contents() (Contents, error) {
	var contents Contents
	parts := map[string]*Usage{
		blobDir: &contents.Downloads, recordDir: &contents.References, renderDir: &contents.Renders,
	}
	entries, err := c.entries()
	for _, e := range entries {
		parts[e.dir].add(e)
	}
	return contents, err
}

// Collect removes the entries that were read longest ago until the rest is
// within bounds. Other runs may go on meanwhile: what they lose is a miss.
func (c *Cache) Collect(bounds Bounds, now time.Time) (removed, kept Usage, err error) {
	c.clearScratch()
	entries, err := c.entries()
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	var newer Usage
	for _, e := range entries {
		age := now.Sub(e.ModTime())
		newer.add(e)
		keep := newer.Bytes <= bounds.Size && age < bounds.Unused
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

// clearScratch removes what killed runs have left. A run that has been writing
// one file since before this one began loses it, which is a miss.
func (c *Cache) clearScratch() {
	if c.dir == "" {
		return
	}
	files, _ := os.ReadDir(filepath.Join(c.dir, scratchDir))
	for _, file := range files {
		info, err := file.Info()
		if err == nil && atomicfile.IsTemporary(file.Name()) && info.ModTime().Before(c.opened) {
			_ = os.Remove(filepath.Join(c.dir, scratchDir, file.Name()))
		}
	}
}

// Tidy clears what killed runs have left, and at most once a day collects to
// [DefaultBounds]. It is called after each run, and never fails one.
func (c *Cache) Tidy(now time.Time) {
	c.clearScratch()
	last, err := os.Stat(filepath.Join(c.dir, tidiedFile))
	if c.dir == "" || err == nil && now.Sub(last.ModTime()) < tidyEvery {
		return
	}
	if c.writeToDisk(tidiedFile, nil) == nil && err == nil {
		_, _, _ = c.Collect(DefaultBounds, now)
	}
}
