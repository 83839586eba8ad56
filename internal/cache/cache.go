// Package cache stores downloads under their digest, and small records under a key.
//
// Every file is written under a temporary name and renamed, and is checked
// against a SHA-256 sum when read. So any number of processes may share one
// directory without locks, and a kill, a full disk or a damaged file is only
// ever a miss. What cannot be written is kept in memory for the life of the
// [Cache].
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"flate/internal/files/atomicfile"
)

const (
	blobDir   = "blobs"
	recordDir = "records"
	// scratchDir holds the files that are still being written.
	scratchDir = "scratch"
	// touchAfter is how old a file's time may be before a read renews it. The
	// time orders eviction, and renewing it on each read would be a write.
	touchAfter = time.Hour
)

// A Cache is safe for concurrent use.
type Cache struct {
	dir    string
	opened time.Time
	memory sync.Map // relative file name → []byte
	sound  sync.Map // digest → true, once the blob was written or checked
}

// DefaultDir returns flate's directory in the user's cache directory, or "" if
// the user has none. XDG_CACHE_HOME is honoured on every system.
func DefaultDir() string {
	dir := os.Getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(dir) {
		var err error
		dir, err = os.UserCacheDir()
		if err != nil {
			return ""
		}
	}
	return filepath.Join(dir, "flate")
}

// Open returns the cache in dir, which is created on the first write. An empty
// dir gives a cache in memory.
func Open(dir string) *Cache { return &Cache{dir: dir, opened: time.Now()} }

// Dir returns the cache's directory, or "" for a cache in memory.
func (c *Cache) Dir() string { return c.dir }

// Digest returns "sha256:" and the sum of data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// ValidDigest reports whether s has the form that [Digest] returns.
func ValidDigest(s string) bool {
	sum, ok := strings.CutPrefix(s, "sha256:")
	return ok && len(sum) == 2*sha256.Size && strings.Trim(sum, "0123456789abcdef") == ""
}

func blobName(digest string) string {
	return filepath.Join(blobDir, strings.TrimPrefix(digest, "sha256:"))
}

// Put stores data, which the caller must not change afterwards, and returns its digest.
func (c *Cache) Put(data []byte) string {
	digest := Digest(data)
	c.write(blobName(digest), data)
	c.sound.Store(digest, true)
	return digest
}

// Has reports whether a sound blob is stored. It checks a file once, without
// keeping its content, so [Cache.Get] may still find it evicted.
func (c *Cache) Has(digest string) bool {
	if _, ok := c.sound.Load(digest); ok {
		return true
	}
	if !ValidDigest(digest) || !c.onDisk(blobName(digest)) {
		return false
	}
	file, err := os.Open(filepath.Join(c.dir, blobName(digest)))
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil || "sha256:"+hex.EncodeToString(sum.Sum(nil)) != digest {
		return false
	}
	c.sound.Store(digest, true)
	return true
}

// Get returns the blob with that digest. The caller must not change it.
func (c *Cache) Get(digest string) ([]byte, bool) {
	if !ValidDigest(digest) {
		return nil, false
	}
	data, ok := c.read(blobName(digest))
	if !ok || Digest(data) != digest {
		return nil, false
	}
	return data, true
}

func recordName(key string) string {
	return filepath.Join(recordDir, strings.TrimPrefix(Digest([]byte(key)), "sha256:"))
}

// Save stores a record under key, replacing any earlier one. Only a hash of the key is written.
func Save[T any](c *Cache, key string, record T) {
	if body, err := json.Marshal(record); err == nil {
		c.write(recordName(key), sealed(key, body))
	}
}

// Load returns the record stored under key.
func Load[T any](c *Cache, key string) (record T, ok bool) {
	data, _ := c.read(recordName(key))
	body, ok := unseal(key, data)
	ok = ok && json.Unmarshal(body, &record) == nil
	return record, ok
}

func (c *Cache) onDisk(name string) bool {
	if c.dir == "" {
		return false
	}
	path := filepath.Join(c.dir, name)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(path, now, now) // A read-only cache still serves.
	}
	return true
}

func (c *Cache) read(name string) ([]byte, bool) {
	if data, ok := c.memory.Load(name); ok {
		return data.([]byte), true
	}
	if !c.onDisk(name) {
		return nil, false
	}
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	return data, err == nil
}

func (c *Cache) write(name string, data []byte) {
	if c.dir != "" && c.writeToDisk(name, data) == nil {
		c.memory.Delete(name)
		return
	}
	c.memory.Store(name, data)
}

func (c *Cache) writeToDisk(name string, data []byte) error {
	scratch, path := filepath.Join(c.dir, scratchDir), filepath.Join(c.dir, name)
	err := atomicfile.ReplaceVia(scratch, path, data, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(os.MkdirAll(scratch, 0o700), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return atomicfile.ReplaceVia(scratch, path, data, 0o600)
}
