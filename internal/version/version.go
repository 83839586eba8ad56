// Package version says which flate this is.
package version

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
)

// release is set by the linker: -X flate/internal/version.release=v1.2.3.
var release string

// Release returns the version of flate, or "devel".
func Release() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Module returns the version of a library that is linked in, or "unknown".
func Module(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return "unknown"
}

// Build tells this binary from any other, and is the same for a copy of it. The
// Go linker puts a hash of a program's content near its start, so that is all that is read.
var Build = sync.OnceValue(func() string {
	const start = 64 << 10
	path, err := os.Executable()
	if err != nil {
		return rand.Text() // it then shares no render with any run
	}
	file, err := os.Open(path)
	if err != nil {
		return rand.Text()
	}
	defer func() { _ = file.Close() }() // it was only read
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, start); err != nil {
		return rand.Text()
	}
	size, _ := file.Seek(0, io.SeekEnd) // the hash alone would do
	return fmt.Sprintf("%x-%d", sum.Sum(nil), size)
})
