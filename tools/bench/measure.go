package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"flate/tools/bench/usage"
)

// The works that can be measured in a checkout.
const (
	workBaseline = "baseline"
	workCold     = "cold"
	workWarm     = "warm"
	workTest     = "test"
	workColdDiff = "cold-diff"
	workWarmDiff = "warm-diff"
	workNextDiff = "next-diff"
	workOneCore  = "one-core"
	workTwoCores = "two-cores"
	// These type 10, 50 and 1,000 edits into an editor.
	workFewEdits  = "few-edits"
	workKeystroke = "keystroke"
	workManyEdits = "many-edits"
)

// warmedBy holds the command that fills the cache before a work. A build leaves out the API server and the checks.
var warmedBy = map[string]string{workWarm: "build", workWarmDiff: "build", workNextDiff: "test"}

// A sample is the cost of one run. Memory is the peak of the largest process, in bytes.
type sample struct {
	Wall, CPU time.Duration
	Memory    int64
}

// timed runs a command whose output goes nowhere.
func timed(cmd *exec.Cmd) (sample, error) {
	var said bytes.Buffer
	cmd.Stderr = &said
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", cmd, err, said.Bytes())
	}
	return sample{
		time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), usage.PeakMemory(cmd.ProcessState),
	}, nil
}

// measure takes turns between the works, so that a change in the machine's speed meets them all.
func (b *bench) measure(works []string) (map[string]sample, error) {
	const baselineRuns = 3
	all := map[string][]sample{}
	for round := range b.runs {
		for _, work := range works {
			if work == workBaseline && round >= baselineRuns || work == workManyEdits && round > 0 {
				continue
			}
			s, err := b.once(work, round)
			if err != nil {
				return nil, err
			}
			all[work] = append(all[work], s)
		}
	}
	medians := map[string]sample{}
	for work, samples := range all {
		slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.Wall, b.Wall) })
		medians[work] = samples[len(samples)/2]
	}
	return medians, nil
}

func (b *bench) once(work string, round int) (sample, error) {
	cache, err := os.MkdirTemp("", "flate-bench-cache-")
	if err != nil {
		return sample{}, err
	}
	defer os.RemoveAll(cache)
	if err := os.Setenv("XDG_CACHE_HOME", cache); err != nil {
		return sample{}, err
	}
	if command := warmedBy[work]; command != "" {
		if _, err := timed(b.flate(command)); err != nil {
			return sample{}, err
		}
	}
	switch work {
	case workBaseline:
		return b.baseline(cache)
	case workTest:
		return timed(b.flate("test"))
	case workColdDiff, workWarmDiff, workNextDiff:
		return b.diff(round)
	case workFewEdits, workKeystroke, workManyEdits:
		return b.typing(map[string]int32{workFewEdits: 10, workKeystroke: 50, workManyEdits: 1000}[work])
	case workOneCore:
		return timed(onCores(1, b.flate("build")))
	case workTwoCores:
		return timed(onCores(2, b.flate("build")))
	}
	return timed(b.flate("build"))
}

func (b *bench) flate(args ...string) *exec.Cmd {
	args = append(args, "./"+os.Getenv("CASE_PATH"))
	if state := filepath.Join(os.Getenv("CASE_DATA"), "cluster.yaml"); exists(state) {
		args = append(args, "--cluster-state", state)
	}
	return exec.Command(filepath.Join(b.bin, "flate"), args...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// onCores confines a command with taskset, or without that by GOMAXPROCS.
func onCores(count int, cmd *exec.Cmd) *exec.Cmd {
	if _, err := exec.LookPath("taskset"); err == nil {
		return exec.Command("taskset", append([]string{"-c", "0-" + strconv.Itoa(count-1)}, cmd.Args...)...)
	}
	cmd.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(count))
	return cmd
}

func (b *bench) diff(round int) (sample, error) {
	name, text, err := editedRelease()
	if err != nil {
		return sample{}, err
	}
	if err := os.WriteFile(name, []byte(edited(text, round)), 0o644); err != nil {
		return sample{}, err
	}
	s, err := timed(b.flate("diff", "--base", "HEAD"))
	return s, cmp.Or(err, os.WriteFile(name, []byte(text), 0o644))
}
