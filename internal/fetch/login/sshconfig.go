package login

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/shlex"
	"github.com/kevinburke/ssh_config"
)

// maxIncludeDepth is how deep ssh follows Include.
const maxIncludeDepth = 16

// An sshConfig is ~/.ssh/config as it applies to one host.
type sshConfig struct {
	file *ssh_config.Config
	host string
}

func readSSHConfig(host string) (sshConfig, error) {
	file, err := ssh_config.DecodeBytes([]byte(settingsFor(host, inHome(".ssh/config"), 0)))
	if err != nil {
		return sshConfig{}, fmt.Errorf("~/.ssh/config: %w", err)
	}
	return sshConfig{file, host}, nil
}

// settingsFor returns the lines that apply to a host, in a file and those that it
// includes. The parser refuses Match, which may run programs, and cannot expand "~".
func settingsFor(host, file string, depth int) string {
	var settings strings.Builder
	applies := true
	for line := range strings.Lines(string(readOwn(file))) {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line+" ", " \t=")
		keyword := strings.ToLower(line[:end])
		arguments, _ := shlex.Split(strings.ReplaceAll(strings.TrimLeft(line[end:], " \t="), `\`, `\\`))
		switch {
		case keyword == "host":
			applies = matchesHost(arguments, host)
		case keyword == "match":
			applies = len(arguments) == 1 && strings.EqualFold(arguments[0], "all")
		case !applies:
		case keyword != "include":
			settings.WriteString(line + "\n")
		case depth < maxIncludeDepth:
			for _, included := range includedFiles(arguments) {
				settings.WriteString(settingsFor(host, included, depth+1))
			}
		}
	}
	return settings.String()
}

func matchesHost(patterns []string, host string) bool {
	var block ssh_config.Host
	for _, text := range patterns {
		if pattern, err := ssh_config.NewPattern(text); err == nil {
			block.Patterns = append(block.Patterns, pattern)
		}
	}
	return block.Matches(host)
}

func includedFiles(patterns []string) (files []string) {
	for _, pattern := range patterns {
		pattern = expandHome(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = inHome(filepath.Join(".ssh", pattern))
		}
		matches, _ := filepath.Glob(pattern)
		files = append(files, matches...)
	}
	return files
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(strings.Replace(path, "%d/", "~/", 1), "~/"); ok {
		return inHome(rest)
	}
	return path
}

func (c sshConfig) value(key string) string {
	value, _ := c.file.Get(c.host, key)
	return value
}

// paths returns the files that a key names, or else the defaults.
func (c sshConfig) paths(key string, defaults ...string) (paths []string) {
	values, _ := c.file.GetAll(c.host, key)
	if len(values) == 0 {
		values = defaults
	}
	for _, value := range values {
		names := strings.Fields(value)
		if strings.HasPrefix(value, `"`) {
			names = []string{strings.Trim(value, `"`)}
		}
		for _, name := range names {
			paths = append(paths, expandHome(name))
		}
	}
	return paths
}
