// Bench runs flate beside a baseline, on this machine and in one run, and prints
// the table of docs/performance.md. It needs the corpus and the programs world
// and fleetgen: see "make bench".
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// A bench holds the settings of one run.
type bench struct {
	bin, corpus, scratch string
	runs                 int
	only                 *regexp.Regexp
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	flag.StringVar(&b.bin, "bin", "bin", "the directory with flate, world and fleetgen")
	flag.StringVar(&b.corpus, "corpus", "../shared/corpus", "the corpus")
	flag.StringVar(&b.scratch, "keep", "", "the absolute directory in which to keep the generated trees, for profiling")
	flag.IntVar(&b.runs, "runs", 5, "how often flate runs for each figure; the median counts")
	only := flag.String("only", "",
		"run only the sections that match: corpus, fleets, latency, typing, growth, shapes, cores")
	inside := flag.Bool("inside", false, "measure the works that the arguments name, in the checkout of a case")
	flag.Parse()
	b.bin, err = filepath.Abs(b.bin)
	if err != nil {
		return err
	}
	if *inside {
		samples, err := b.measure(flag.Args())
		return errors.Join(err, json.NewEncoder(os.Stdout).Encode(samples))
	}
	b.only, err = regexp.Compile(*only)
	if err != nil {
		return err
	}
	if b.scratch == "" {
		b.scratch, err = os.MkdirTemp("", "flate-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.scratch)
	}
	return b.table(os.Stdout)
}

// A subject is an entry of the corpus, or with n a generated fleet of that shape.
type subject struct {
	name string
	n    int
}

func (s subject) String() string {
	if s.n == 0 {
		return "`" + s.name + "`"
	}
	return fmt.Sprintf("`%s -n %d`", s.name, s.n)
}

// under measures works in the checkout of a subject, while its hosts are served.
func (b *bench) under(s subject, latency string, works ...string) (map[string]sample, error) {
	dir, err := b.directoryOf(s)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append([]string{"-inside", "-bin", b.bin, "-runs", strconv.Itoa(b.runs)}, works...)
	cmd := exec.Command(filepath.Join(b.bin, "world"), append([]string{"-latency", latency, dir, self}, args...)...)
	if shapes[s.name] != nil {
		cmd = exec.Command(self, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CASE_PATH=clusters")
	}
	text, err := output(cmd)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	var samples map[string]sample
	return samples, json.Unmarshal(text, &samples)
}

// directoryOf returns that of a subject, which it generates if need be.
func (b *bench) directoryOf(s subject) (dir string, err error) {
	if s.n == 0 {
		return filepath.Join(b.corpus, s.name), nil
	}
	dir = filepath.Join(b.scratch, s.name+strconv.Itoa(s.n))
	if exists(dir) {
		return dir, nil
	}
	if shape := shapes[s.name]; shape != nil {
		files := tree{}
		shape(files, s.n)
		return dir, files.write(dir)
	}
	_, err = output(exec.Command(filepath.Join(b.bin, "fleetgen"), "-shape", s.name, "-n", strconv.Itoa(s.n),
		"-corpus", b.corpus, dir))
	return dir, err
}

// output returns what a command prints. Its error holds what the command said.
func output(cmd *exec.Cmd) ([]byte, error) {
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return text, err
}
