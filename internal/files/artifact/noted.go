package artifact

import "io/fs"

// Noting returns the artifact with a file system that tells note of each file that is opened.
func (a *Artifact) Noting(note func(name string)) *Artifact {
	noted := *a
	noted.FS = noting{a.FS, note}
	return &noted
}

type noting struct {
	files fs.FS
	note  func(name string)
}

func (n noting) Open(name string) (fs.File, error) {
	n.note(name)
	return n.files.Open(name)
}

func (n noting) ReadFile(name string) ([]byte, error) {
	n.note(name)
	return fs.ReadFile(n.files, name)
}

func (n noting) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(n.files, name) }
func (n noting) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(n.files, name) }
