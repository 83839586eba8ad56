package kyverno

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"flate/internal/cache/memo"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
)

// longestRun bounds one call of the program.
const longestRun = 10 * time.Minute

// A Program is Kyverno's command line. It is safe for concurrent use.
type Program struct {
	path string
	// build tells this program from one that replaces it.
	build string
	memo  *memo.Table
}

// Find looks for the program on PATH. Its answers are remembered in table, which may be nil.
func Find(table *memo.Table) (*Program, error) {
	path, err := exec.LookPath("kyverno")
	if err != nil {
		return nil, errors.New("the program kyverno is not on PATH\n" +
			"  hint: install Kyverno's command line, which is kyverno-cli on conda-forge")
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &Program{path, fmt.Sprint(path, info.Size(), info.ModTime().Unix()), table}, nil
}

// An answer is what is kept of a call.
type answer struct {
	// Results holds those that are no pass.
	Results []result
	// Skipped says, by index, why the program did not apply a policy.
	Skipped map[int]string
}

// A result is an entry of a policy report.
type result struct {
	Source, Policy, Rule, Result, Message string
	Resources                             []struct{ APIVersion, Kind, Namespace, Name string }
}

func (r result) isCEL() bool { return r.Source != "kyverno" }

// isAbout allows for the namespace "default", into which the program puts an object that has none.
func (r result) isAbout(id manifest.ID) bool {
	if len(r.Resources) == 0 {
		return false
	}
	o := r.Resources[0]
	return id.Is(manifest.KindOf(o.APIVersion, o.Kind)) && id.Name == o.Name &&
		(id.Namespace == o.Namespace || id.Namespace == "")
}

// A request is all that a call hands to the program.
type request struct {
	args  []string
	files map[string]string
	// objects goes to its standard input.
	objects string
}

func (c call) request() request {
	r := request{files: map[string]string{}}
	r.args = []string{
		"apply", "--resource=-", "--values-file=values.yaml", "--policy-report", "--output-format=json",
		"--continue-on-fail", "--remove-color", "-v=3",
	}
	// Each has a file of its own, since the program passes over a file that it cannot read.
	for i, p := range c.policies {
		name := fmt.Sprintf("policy-%d.yaml", i)
		r.files[name] = document(p.content)
		if p.isException() {
			name = "--exception=" + name
		}
		r.args = append(r.args, name)
	}
	selectors := []any{}
	for _, o := range c.namespaces {
		selectors = append(selectors, map[string]any{"name": o.ID.Name, "labels": map[string]string(labelsOf(o))})
	}
	r.files["values.yaml"] = document(map[string]any{
		"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Values", "metadata": map[string]any{"name": "flate"},
		"namespaceSelector": selectors,
	})
	var objects []string
	for _, s := range c.subjects {
		objects = append(objects, redact.Object(s.stored()).JSON()+"\n")
	}
	r.objects = strings.Join(objects, "---\n")
	return r
}

func document(content any) string {
	text, _ := manifest.AppendJSON(nil, content) // it has been JSON
	return string(text) + "\n"
}

func (p *Program) ask(ctx context.Context, c call) (a answer, err error) {
	r := c.request()
	key := memo.KeyOf("kyverno", p.build, fmt.Sprintf("%q", r.files), r.objects)
	entry, _ := p.memo.Do(key, nil, func() *memo.Entry {
		var stdout, stderr string
		stdout, stderr, err = p.run(ctx, r)
		if err == nil {
			a, err = c.read(stdout, stderr)
		}
		data, _ := json.Marshal(a) // texts and numbers
		return &memo.Entry{Data: data, Transient: err != nil}
	})
	if err != nil {
		return a, fmt.Errorf("--kyverno: %w", err)
	}
	err = json.Unmarshal(entry.Data, &a)
	return a, err
}

// reportStart begins a report, which may follow other text on its line.
var reportStart = regexp.MustCompile(`\{"kind":"(Cluster)?(Policy)?Report"`)

func (p *Program) run(ctx context.Context, r request) (stdout, stderr string, err error) {
	dir, err := os.MkdirTemp("", "flate-kyverno")
	if err != nil {
		return "", "", err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it holds no secret
	for name, text := range r.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return "", "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	var out, log bytes.Buffer
	command := exec.CommandContext(ctx, p.path, r.args...)
	command.Dir, command.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(r.objects), &out, &log
	err = command.Run()
	// It exits with 1 both for a violation and for a failure of its own.
	if err != nil && (command.ProcessState.ExitCode() != 1 || !reportStart.Match(out.Bytes())) {
		lines := strings.Split(strings.TrimSpace(out.String()+"\n"+log.String()), "\n")
		return "", "", fmt.Errorf("%s failed (%w): %.500s", p.path, err, lines[len(lines)-1])
	}
	return out.String(), log.String(), nil
}

var (
	// unreadable matches the log of a file that the program has passed over.
	unreadable = regexp.MustCompile(`skipping invalid.*file policy-(\d+)\.yaml: ([^\x1b"]*)`)
	// invalid matches the list of the policies that it has read and refused.
	invalid = regexp.MustCompile(`Policies Skipped.*\n((?:\d+\. .*\n)+)`)
)

func (c call) read(stdout, stderr string) (answer, error) {
	a := answer{Skipped: map[int]string{}}
	for _, at := range reportStart.FindAllStringIndex(stdout, -1) {
		var report struct{ Results []result }
		if err := json.NewDecoder(strings.NewReader(stdout[at[0]:])).Decode(&report); err != nil {
			return a, fmt.Errorf("cannot read the report: %w", err)
		}
		a.Results = append(a.Results, report.Results...)
	}
	a.Results = slices.DeleteFunc(a.Results, func(r result) bool { return r.Result == "pass" || r.Result == "skip" })
	for _, match := range unreadable.FindAllStringSubmatch(stderr, -1) {
		if i, _ := strconv.Atoi(match[1]); i < len(c.policies) {
			a.Skipped[i] = "the kyverno program cannot read it: " + match[2]
		}
	}
	for _, match := range invalid.FindAllStringSubmatch(stdout, -1) {
		for i, p := range c.policies {
			if strings.Contains(match[1], ". "+p.ID.Name+"\n") && !p.isException() {
				a.Skipped[i] = "the kyverno program finds it invalid, or lacks its variables"
			}
		}
	}
	return a, nil
}
