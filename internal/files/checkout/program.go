package checkout

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"flate/internal/files/filetree"
)

// idleAfter is how long "git cat-file" is kept without a question, since a checkout is never closed.
const idleAfter = time.Second

// A program is the [database] that the git program reads. It is asked only to
// read: it fetches nothing that a partial clone lacks, and runs no hook.
type program struct {
	root        string
	environment []string
	references  func() map[string]string

	mu    sync.Mutex
	batch *batch // nil while none runs
}

// A batch is a running "git cat-file --batch".
type batch struct {
	cmd       *exec.Cmd
	questions io.WriteCloser
	answers   *bufio.Reader
	stderr    bytes.Buffer
	idle      *time.Timer
}

func openProgram(r *repository) *program {
	// A hook's variables describe the repository that ran it, which need not be this one.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	p := &program{root: r.root, environment: append(inherited,
		"GIT_DIR="+r.dir, "GIT_WORK_TREE="+r.root, "GIT_INDEX_FILE="+r.indexFile, "LC_ALL=C",
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0",
	)}
	p.references = sync.OnceValue(p.listReferences)
	return p
}

func (p *program) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor="}, args...)...)
	cmd.Dir, cmd.Env = p.root, p.environment
	return cmd
}

func (p *program) run(args ...string) (string, error) {
	output, err := p.command(args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(failed.Stderr))
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

func (p *program) head() (reference, commit string) {
	reference, _ = p.run("symbolic-ref", "--quiet", "HEAD") // It fails for a detached HEAD.
	commit, _ = p.resolve("HEAD")
	return reference, commit
}

func (p *program) listReferences() map[string]string {
	list, _ := p.run("for-each-ref", "--format=%(refname) %(symref)") // Without any, no revision is found.
	targets := map[string]string{}
	for line := range strings.SplitSeq(list, "\n") {
		name, target, _ := strings.Cut(line, " ")
		targets[name] = target
	}
	return targets
}

func (p *program) reference(name string) (target string, ok bool) {
	target, ok = p.references()[name]
	return target, ok
}

func (p *program) resolve(revision string) (id string, ok bool) {
	id, err := p.run("rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return id, err == nil
}

func (p *program) index() ([]entry, error) {
	list, err := p.run("ls-files", "-z", "-t", "--stage")
	var entries []entry
	for line := range strings.SplitSeq(list, "\x00") {
		// A line is "TAG MODE ID STAGE", a tab and the path.
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 4 {
			mode, _ := filemode.New(fields[1])
			entries = append(entries, entry{name: name, mode: mode, id: fields[2], leftOut: fields[0] == "S"})
		}
	}
	return entries, err
}

func (p *program) object(id string) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.batch == nil {
		if err := p.start(); err != nil {
			return nil, err
		}
	}
	running := p.batch
	running.idle.Reset(idleAfter)
	data, err := running.ask(id)
	if err == nil || errors.Is(err, errNoObject) {
		return data, err
	}
	p.stop()
	said := strings.TrimSpace(running.stderr.String())
	switch {
	case strings.Contains(said, "promisor remote"): // Before 2.45 Git ends when it may not fetch.
		return nil, errNoObject
	case said != "":
		return nil, fmt.Errorf("git cat-file: %s", said)
	}
	return nil, err
}

func (p *program) start() error {
	b := &batch{cmd: p.command("cat-file", "--batch")}
	b.cmd.Stderr = &b.stderr
	questions, err := b.cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := b.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := b.cmd.Start(); err != nil {
		return err
	}
	b.questions, b.answers = questions, bufio.NewReader(answers)
	b.idle = time.AfterFunc(idleAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.batch == b {
			p.stop()
		}
	})
	p.batch = b
	return nil
}

func (p *program) stop() {
	p.batch.idle.Stop()
	_ = p.batch.cmd.Process.Kill() // It may be in the middle of an object that is too large.
	_ = p.batch.cmd.Wait()
	p.batch = nil
}

// ask reads the answer "ID TYPE SIZE" with the content on the next line, or "ID missing".
func (b *batch) ask(id string) ([]byte, error) {
	if _, err := fmt.Fprintln(b.questions, id); err != nil {
		return nil, err
	}
	header, err := b.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return nil, errNoObject
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return nil, err
	}
	if err := new(filetree.Budget).Spend(id, size); err != nil {
		return nil, err
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(b.answers, data)
	return data[:size], err
}
