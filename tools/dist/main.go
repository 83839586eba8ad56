// Dist builds the release archives and their checksums. Run it with "make dist".
//
// The same source and Go version give the same bytes.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// stamp is the time of every file in an archive: the earliest that zip can hold.
var stamp = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	version, dir := flag.String("version", "devel", "the release's tag"), flag.String("dir", "dist", "where the archives go")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*dir, *version, flag.Args(), compile); err != nil {
		log.Fatal(err)
	}
}

// release writes one archive for each "OS/ARCH", and checksums.txt as sha256sum reads it.
func release(dir, version string, platforms []string, compile func(version, system, arch string) ([]byte, error)) error {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		binary, err := compile(version, system, arch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		program, suffix, pack := "flate", ".tar.gz", tarball
		if system == "windows" {
			program, suffix, pack = "flate.exe", ".zip", zipped
		}
		archive, err := pack([]file{{program, 0o755, binary}, {"LICENSE", 0o644, license}})
		if err != nil {
			return err
		}
		name := fmt.Sprintf("flate_%s_%s_%s%s", strings.TrimPrefix(version, "v"), system, arch, suffix)
		if err := os.WriteFile(filepath.Join(dir, name), archive, 0o644); err != nil {
			return err
		}
		log.Println(filepath.Join(dir, name))
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(dir, "checksums.txt"), checksums, 0o644)
}

func compile(version, system, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "flate-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "flate")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -X flate/internal/version.release="+version, "-o", output, "./cmd/flate")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func tarball(files []file) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: stamp}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	err := compressed.Close()
	return archive.Bytes(), err
}

func zipped(files []file) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
