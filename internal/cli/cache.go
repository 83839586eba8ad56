package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"flate/internal/cache"
	"flate/internal/workspace"
)

func newCacheCommand(env *Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Show or shrink the cache of downloads and renders",
		Example: "  flate cache info\n  flate cache gc --max-size 500MiB",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return errors.New("say flate cache info, or flate cache gc") },
	}
	cmd.AddCommand(newCacheInfoCommand(env), newCacheGCCommand(env))
	return cmd
}

var errNoCache = errors.New("there is no cache directory, since neither HOME nor XDG_CACHE_HOME is set\n  hint: name one with --cache-dir")

func newCacheInfoCommand(env *Env) *cobra.Command {
	var dir, format string
	cmd := &cobra.Command{
		Use:     "info",
		Short:   "Print where the cache is, and what it holds",
		Example: "  flate cache info",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return runCacheInfo(env, workspace.OpenCache(dir), format) },
	}
	registerCacheDir(cmd.Flags(), &dir)
	addChoice(cmd, &format, "output", "o", "the format", "text", "json")
	return cmd
}

// cacheInfo is what -o json prints.
type cacheInfo struct {
	Directory string `json:"directory"`
	cache.Contents
}

func runCacheInfo(env *Env, c *cache.Cache, format string) error {
	contents, err := c.Contents()
	switch {
	case c.Dir() == "":
		return errNoCache
	case err != nil:
		return err
	case format == "json":
		return json.NewEncoder(env.Stdout).Encode(cacheInfo{c.Dir(), contents})
	}
	_, err = fmt.Fprintf(env.Stdout, "directory   %s\ndownloads   %s\nreferences  %s\nrenders     %s\n",
		c.Dir(), usageText(contents.Downloads), usageText(contents.References), usageText(contents.Renders))
	return err
}

func usageText(usage cache.Usage) string {
	return english.Plural(usage.Entries, "file", "") + ", " + humanize.IBytes(uint64(usage.Bytes))
}

type cacheGCOptions struct {
	Dir, MaxSize, MaxAge string
	All                  bool
}

func newCacheGCCommand(env *Env) *cobra.Command {
	var opts cacheGCOptions
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove what was used longest ago",
		Long: `Remove what was used longest ago, until the cache is within both bounds. Other runs may go on meanwhile.
flate does this itself once a day, with the default bounds.`,
		Example: "  flate cache gc --max-size 500MiB --max-age 7d\n  flate cache gc --all",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return runCacheGC(env, &opts) },
	}
	flags := cmd.Flags()
	registerCacheDir(flags, &opts.Dir)
	flags.StringVar(&opts.MaxSize, "max-size", fmt.Sprint(cache.DefaultBounds.Size>>30, "GiB"), "keep at most `SIZE`")
	flags.StringVar(&opts.MaxAge, "max-age", fmt.Sprint(cache.DefaultBounds.Unused.Hours()/24, "d"),
		"remove what has not been used for `DURATION`")
	flags.BoolVar(&opts.All, "all", false, "remove everything")
	return cmd
}

func (opts *cacheGCOptions) bounds() (cache.Bounds, error) {
	size, err := humanize.ParseBytes(opts.MaxSize)
	if err != nil {
		return cache.Bounds{}, fmt.Errorf("--max-size %q: write a size such as 500MiB or 2GB", opts.MaxSize)
	}
	age, err := time.ParseDuration(opts.MaxAge)
	if days, ok := strings.CutSuffix(opts.MaxAge, "d"); ok {
		age, err = time.ParseDuration(days + "h")
		if age < math.MaxInt64/24 {
			age *= 24
		}
	}
	if err != nil || age < 0 {
		return cache.Bounds{}, fmt.Errorf("--max-age %q: write a duration such as 12h or 30d", opts.MaxAge)
	}
	if opts.All {
		return cache.Bounds{}, nil
	}
	return cache.Bounds{Size: int64(min(size, math.MaxInt64)), Unused: age}, nil
}

func runCacheGC(env *Env, opts *cacheGCOptions) error {
	bounds, err := opts.bounds()
	if err != nil {
		return err
	}
	c := workspace.OpenCache(opts.Dir)
	if c.Dir() == "" {
		return errNoCache
	}
	removed, kept, err := c.Collect(bounds, env.Now())
	_, printErr := fmt.Fprintf(env.Stdout, "removed %s; kept %s\n", usageText(removed), usageText(kept))
	return errors.Join(err, printErr)
}
