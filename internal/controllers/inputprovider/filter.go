package inputprovider

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/fetch"
	"flate/internal/fetch/versions"
)

type filter struct {
	IncludeBranch, IncludeTag, IncludeEnvironment string
	ExcludeBranch, ExcludeTag, ExcludeEnvironment string
	Semver                                        string
	Labels                                        []string
	Limit                                         int

	// There is one of each for every type: the last of its three fields that is set.
	include, exclude *regexp.Regexp
}

func (f *filter) compile() (err error) {
	if f.Limit <= 0 {
		f.Limit = defaultLimit
	}
	f.include, err = lastPattern(f.IncludeBranch, f.IncludeTag, f.IncludeEnvironment)
	if err != nil {
		return err
	}
	f.exclude, err = lastPattern(f.ExcludeBranch, f.ExcludeTag, f.ExcludeEnvironment)
	if err != nil {
		return err
	}
	if f.Semver != "" {
		_, err = versions.Matching(nil, f.Semver)
	}
	return err
}

func lastPattern(patterns ...string) (last *regexp.Regexp, err error) {
	for _, pattern := range patterns {
		if pattern == "" {
			continue
		}
		last, err = regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("invalid filter pattern: %w", err)
		}
	}
	return last, nil
}

func (f *filter) accepts(name string) bool {
	return (f.include == nil || f.include.MatchString(name)) && (f.exclude == nil || !f.exclude.MatchString(name))
}

func limited[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// selection filters names and cuts them at the limit. Tags are sorted in between, and branches keep their order.
func (f *filter) selection(tags bool) fetch.Selection {
	key := fmt.Sprint("limit ", f.Limit)
	if f.include != nil {
		key += fmt.Sprintf(" include %q", f.include)
	}
	if f.exclude != nil {
		key += fmt.Sprintf(" exclude %q", f.exclude)
	}
	if tags && f.Semver != "" {
		key += " semver " + f.Semver
	}
	return fetch.Selection{Key: key, Pick: func(names []string) (_ []string, err error) {
		names = slices.DeleteFunc(names, func(name string) bool { return !f.accepts(name) })
		switch {
		case tags && f.Semver != "":
			names, err = versions.Matching(names, f.Semver)
		case tags:
			slices.SortFunc(names, func(a, b string) int { return cmp.Compare(b, a) })
		}
		return limited(names, f.Limit), err
	}}
}

// skips reports whether labels hold one of skip's, or lack one that is written "!label".
func skips(skip, labels []string) bool {
	return slices.ContainsFunc(skip, func(rule string) bool {
		label, negated := strings.CutPrefix(rule, "!")
		return slices.Contains(labels, label) != negated
	})
}
