package cli

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"
)

// "fixture NAME" copies a repository from fixtures into the current directory. A file that is there already stays.
func init() {
	scriptCommand("fixture NAME", 1, func(ts *testscript.TestScript, args []string) {
		from := os.DirFS(filepath.Join(ts.Getenv("FIXTURES"), args[0]))
		ts.Check(fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
			if _, absent := os.Stat(ts.MkAbs(name)); err != nil || absent == nil {
				return err
			}
			if entry.IsDir() {
				return os.Mkdir(ts.MkAbs(name), 0o700)
			}
			data, err := fs.ReadFile(from, name)
			ts.Check(err)
			return os.WriteFile(ts.MkAbs(name), data, 0o600)
		}))
	})
}
