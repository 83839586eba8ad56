package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/pflag"

	"flate/internal/hosttest"
)

func pages(t *testing.T) []string {
	t.Helper()
	all, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	return append(all, top...)
}

func readText(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// blocksOf returns the code blocks of a page whose language matches a pattern.
func blocksOf(t *testing.T, page, language string) []string {
	t.Helper()
	var blocks []string
	for _, match := range regexp.MustCompile("(?ms)^```(?:"+language+")\n(.*?)^```$").FindAllStringSubmatch(readText(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// The commands of a page's console blocks run in order, in a Git repository that
// holds the example. The lines shown after one must be in its output, in that
// order. "…" stands for anything. A page that starts with cp starts outside that, beside a clone of flate.
func TestConsoleBlocksShowWhatFlatePrints(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the blocks are for a POSIX shell")
	}
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			steps := strings.Split("\n"+strings.Join(blocksOf(t, page, "console"), ""), "\n$ ")[1:]
			if len(steps) == 0 {
				return
			}
			dir, home := exampleCopy(t), t.TempDir()
			for _, args := range []string{"init -b main", "add .", "commit -m example"} {
				hosttest.Git(t, dir, strings.Fields(args)...)
			}
			if strings.HasPrefix(steps[0], "cp -R flate/") {
				dir = besideClone(t)
			}
			for _, step := range steps {
				command, shown, _ := strings.Cut(strings.ReplaceAll(step, "\\\n", " "), "\n")
				if below, moves := strings.CutPrefix(command, "cd "); moves {
					dir = filepath.Join(dir, below)
					continue
				}
				cmd := exec.Command("sh", "-c", command)
				cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
				for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
					cmd.Env = append(cmd.Env, role+"_NAME=test", role+"_EMAIL=test@example.com")
				}
				output, err := cmd.CombinedOutput()
				if err != nil && !strings.Contains(shown, "error") && !strings.Contains(command, "--fail-on") {
					t.Fatalf("%s: %v\n%s", command, err, output)
				}
				rest := strings.Split(string(output), "\n")
				for line := range strings.Lines(shown) {
					pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(line, " \n")), "…", ".*") + " *$")
					if i := slices.IndexFunc(rest, pattern.MatchString); i >= 0 && strings.TrimSpace(line) != "…" {
						rest = rest[i+1:]
					} else if i < 0 && strings.TrimSpace(line) != "…" {
						t.Fatalf("%s does not print %q:\n%s", command, line, output)
					}
				}
			}
		})
	}
}

func besideClone(t *testing.T) string {
	dir := t.TempDir()
	clone, err := filepath.Abs("../..")
	if err == nil {
		err = os.Symlink(clone, filepath.Join(dir, "flate"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

var flateLine = regexp.MustCompile(`(?m)(?:^ *(?:- )?(?:run: )?(?:bin/)?|` + "`" + `)flate ([a-z][^` + "`" + `|;>#\n]*)`)

// Every other mention of a command names one that exists, with flags that it has.
func TestCommandLinesParse(t *testing.T) {
	for _, page := range pages(t) {
		text := strings.Join(blocksOf(t, page, "sh|yaml"), "") + strings.Join(regexp.MustCompile("`flate [^`\n]*`").FindAllString(readText(t, page), -1), "\n")
		text = regexp.MustCompile(`\$\([^)]*\)`).ReplaceAllString(text, "substituted")
		for _, match := range flateLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			args, err := shlex.Split(strings.TrimSuffix(match[1], `\`))
			if err != nil {
				t.Errorf("%s: flate %s: %v", page, match[1], err)
				continue
			}
			root := newRoot(&Env{})
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(args)
			if err == nil {
				cmd.InitDefaultHelpFlag()
				err = cmd.ParseFlags(rest)
			}
			if _, bare := errors.AsType[*pflag.ValueRequiredError](err); err != nil && !bare {
				t.Errorf("%s: flate %s: %v", page, match[1], err)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(readText(t, page), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := `(?im)^#+ \W*` + strings.ReplaceAll(match[2], "-", `\W+`) + `\W*$`; match[2] != "" && !regexp.MustCompile(heading).MatchString(readText(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}

func TestEveryAliasIsInTheManual(t *testing.T) {
	page := readText(t, "../../docs/migrating.md")
	for _, a := range aliases {
		if !strings.Contains(page, "`--"+a.name) {
			t.Errorf("docs/migrating.md lacks --%s", a.name)
		}
	}
}
