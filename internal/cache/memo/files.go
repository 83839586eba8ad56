package memo

import (
	"errors"
	"io/fs"
	"strings"
)

// The questions that can be asked about a path.
const (
	askFile = "file:"
	askDir  = "dir:"
	askStat = "stat:"
)

// Files is a file system that notes what is read from it, absent files and
// directory listings included. It belongs to one goroutine.
type Files struct {
	fsys  fs.FS
	asked map[string]bool
	reads []Read
}

// Record returns a view of fsys with an empty record.
func Record(fsys fs.FS) *Files { return &Files{fsys: fsys, asked: map[string]bool{}} }

// Reads returns the record, for [Entry.Reads].
func (f *Files) Reads() []Read { return f.reads }

// note records the first answer to a question. It is derived from what the
// render saw, so a file that changes meanwhile cannot spoil the entry.
func (f *Files) note(question string, answer func() string) {
	if !f.asked[question] {
		f.asked[question] = true
		f.reads = append(f.reads, Read{question, answer()})
	}
}

// ReadFile implements [fs.ReadFileFS].
func (f *Files) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(f.fsys, name)
	f.note(askFile+name, func() string { return fileAnswer(data, err) })
	return data, err
}

// ReadDir implements [fs.ReadDirFS].
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.fsys, name)
	f.note(askDir+name, func() string { return dirAnswer(entries, err) })
	return entries, err
}

// Stat implements [fs.StatFS]. Only existence and IsDir are recorded.
func (f *Files) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(f.fsys, name)
	f.note(askStat+name, func() string { return statAnswer(info, err) })
	return info, err
}

// Open implements [fs.FS]. It records the whole file or listing.
func (f *Files) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	switch {
	case err != nil:
	case info.IsDir():
		_, err = f.ReadDir(name)
	default:
		_, err = f.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	return f.fsys.Open(name)
}

// AnswerFile answers a question that [Files] recorded, and reports whether it was one.
func AnswerFile(fsys fs.FS, question string) (string, bool) {
	if name, ok := strings.CutPrefix(question, askFile); ok {
		return fileAnswer(fs.ReadFile(fsys, name)), true
	}
	if name, ok := strings.CutPrefix(question, askDir); ok {
		return dirAnswer(fs.ReadDir(fsys, name)), true
	}
	if name, ok := strings.CutPrefix(question, askStat); ok {
		return statAnswer(fs.Stat(fsys, name)), true
	}
	return "", false
}

// Paths sorts recorded questions into the files whose content was read, in
// order, the directories that were listed, and the paths that were looked for in vain.
func Paths(reads []Read) (files, dirs, absent []string) {
	for _, r := range reads {
		kind, name, _ := strings.Cut(r.Question, ":")
		kind += ":"
		switch {
		case kind != askFile && kind != askDir && kind != askStat, r.Answer == unreadable:
		case r.Answer == missing:
			absent = append(absent, name)
		case kind == askFile:
			files = append(files, name)
		case kind == askDir:
			dirs = append(dirs, name)
		}
	}
	return files, dirs, absent
}

const (
	missing    = "absent"
	unreadable = "unreadable"
)

func failure(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return missing
	}
	return unreadable
}

func fileAnswer(data []byte, err error) string {
	if err != nil {
		return failure(err)
	}
	return KeyOf(string(data)).String()
}

func dirAnswer(entries []fs.DirEntry, err error) string {
	if err != nil {
		return failure(err)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	return KeyOf(names...).String()
}

func statAnswer(info fs.FileInfo, err error) string {
	switch {
	case err != nil:
		return failure(err)
	case info.IsDir():
		return "directory"
	}
	return "file"
}
