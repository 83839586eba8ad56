package cache

import (
	"bytes"
	"path/filepath"

	"flate/internal/cache/memo"
)

const renderDir = "renders"

// Renders returns the disk of the render memo, or nil for a cache in memory.
func (c *Cache) Renders() memo.Disk {
	if c.dir == "" {
		return nil
	}
	return renders{c}
}

type renders struct{ cache *Cache }

func (r renders) Load(key memo.Key) ([]byte, bool) {
	data, _ := r.cache.read(filepath.Join(renderDir, key.String()))
	return unseal(key.String(), data)
}

// Save drops what it cannot write, since the memo holds it in memory already.
func (r renders) Save(key memo.Key, body []byte) {
	_ = r.cache.writeToDisk(filepath.Join(renderDir, key.String()), sealed(key.String(), body))
}

// sealed puts before a body a sum that binds it to its key, so that a damaged or misplaced file is a miss.
func sealed(key string, body []byte) []byte {
	return append([]byte(seal(key, body)+"\n"), body...)
}

func unseal(key string, data []byte) (body []byte, ok bool) {
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	return body, string(sum) == seal(key, body)
}

func seal(key string, body []byte) string { return Digest([]byte(key + "\x00" + Digest(body))) }
