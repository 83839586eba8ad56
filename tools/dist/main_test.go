package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"flate/internal/files/filetree"
	"flate/internal/hosttest"
)

func TestReleaseHasWhatTheInstallersRead(t *testing.T) {
	t.Chdir("../..")
	dir := t.TempDir()
	describe := func(version, system, arch string) ([]byte, error) { return []byte(version + system + arch), nil }
	if err := release(dir, "v1.2.3", []string{"linux/arm64", "windows/amd64"}, describe); err != nil {
		t.Fatal(err)
	}
	written := hosttest.Read(t, os.DirFS(dir))
	linux, windows := []byte(written["flate_1.2.3_linux_arm64.tar.gz"]), []byte(written["flate_1.2.3_windows_amd64.zip"])
	want := fmt.Sprintf("%x  flate_1.2.3_linux_arm64.tar.gz\n%x  flate_1.2.3_windows_amd64.zip\n", sha256.Sum256(linux), sha256.Sum256(windows))
	if written["checksums.txt"] != want {
		t.Errorf("checksums.txt:\n%s", written["checksums.txt"])
	}

	tree, err := filetree.Untar(linux)
	if err != nil {
		t.Fatal(err)
	}
	if program, err := tree.At("flate"); err != nil || !program.IsExecutable() {
		t.Errorf("the tarball has no executable flate: %v", err)
	}
	archive, err := zip.NewReader(bytes.NewReader(windows), int64(len(windows)))
	if err != nil {
		t.Fatal(err)
	}
	if program, err := fs.ReadFile(archive, "flate.exe"); string(program) != "v1.2.3windowsamd64" {
		t.Errorf("flate.exe holds %q, %v", program, err)
	}
}
