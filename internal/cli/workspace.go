package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"flate/internal/analysis/lint"
	"flate/internal/cache/memo"
	"flate/internal/diag/suggest"
	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/version"
	"flate/internal/workspace/config"
)

// A workspace is a repository with the settings of one command.
type workspace struct {
	env   *Env
	cmd   *cobra.Command
	flags *renderFlags

	checkout *checkout.Checkout
	// dir is the path that the user named, in the checkout.
	dir    string
	config *config.File
	keys   sops.Keys
	// sourceOptions may be changed until the first render.
	sourceOptions fetch.Options
	// renderAll sets aside the renders that earlier runs have left in the cache.
	renderAll bool
	// assumed is what the last render was said to assume, for a command that renders again.
	assumed string
	// admit has the API server judge the objects, and assume lists the kinds whose absent objects are taken to exist.
	admit  bool
	assume []manifest.GroupKind
	// preview renders suspended objects too.
	preview bool

	once   sync.Once
	shared *simulate.Shared
	// mu guards what the settings of clusters have read: objects by path, and all paths.
	mu      sync.Mutex
	objects map[string][]*manifest.Object
	inputs  []string
	// levels holds what each cluster makes of warnings, by its name.
	levels map[string]lint.Levels
}

// open finds the repository of path, which may be empty, and gives the flags of
// cmd that are still unset the values of its .flate.yaml. Close the result.
func (f *renderFlags) open(env *Env, cmd *cobra.Command, path string) (*workspace, error) {
	if flag := cmd.Flags().Lookup("path"); path != "" {
		if flag.Changed && config.Origin(flag) == "" && f.Path != path {
			return nil, fmt.Errorf("two paths: %s and --path %s", path, f.Path)
		}
		_ = config.Override(flag, path) // a string takes any value
	}
	w := &workspace{env: env, cmd: cmd, flags: f, objects: map[string][]*manifest.Object{}, levels: map[string]lint.Levels{}}
	var err error
	if w.checkout, err = openCheckout(cmp.Or(f.Path, ".")); err != nil {
		if word := suggest.Nearest(f.Path, slices.Sorted(maps.Keys(kindWords))); errors.Is(err, fs.ErrNotExist) && word != "" {
			err = fmt.Errorf("%w\n  hint: did you mean the kind %q?", err, word)
		}
		return nil, err
	}
	if err := w.configure(); err != nil {
		return nil, err
	}
	if w.dir, err = w.checkout.Rel(cmp.Or(f.Path, ".")); err != nil {
		return nil, err
	}
	if info, err := fs.Stat(w.checkout.Tree(), w.dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file\n  hint: name the directory that Flux starts from, or none", f.Path)
	}
	if f.Decrypt {
		if w.keys, err = sops.UserKeys(env.Getenv); err != nil {
			return nil, err
		}
	}
	if w.sourceOptions, err = f.fetch.options(env, w.checkout); err != nil {
		return nil, err
	}
	return w, nil
}

// openCheckout returns the repository that holds path, or the part of it that a .flate.yaml marks as a root.
func openCheckout(path string) (*checkout.Checkout, error) {
	whole, err := checkout.Open(path)
	if err != nil {
		return nil, err
	}
	dir, err := whole.Rel(path)
	if err != nil {
		return nil, err
	}
	root, err := config.NestedRoot(whole.Root, dir)
	if err != nil || root == whole.Root {
		return whole, err
	}
	return checkout.OpenRoot(root)
}

func (w *workspace) configure() (err error) {
	if w.config = (&config.File{Root: w.checkout.Root}); !w.flags.NoConfig {
		if w.config, err = config.Load(w.checkout.Root, w.flags.Config); err != nil {
			return err
		}
	}
	if err := w.config.Check(configurable(w.cmd.Root())); err != nil {
		return err
	}
	if err := w.config.Resolve(commandName(w.cmd), w.cmd.Flags()); err != nil {
		return err
	}
	for _, sentence := range config.Narrowings(w.cmd.Flags()) {
		w.env.note("%s", sentence)
	}
	switch f := w.flags; {
	case f.Concurrency < 0:
		return errors.New("--concurrency must be at least 1")
	case f.ShowSecrets && f.WipeSecrets:
		// The one that is nearer to the command line wins.
		show, wipe := w.cmd.Flags().Lookup("show-secrets"), w.cmd.Flags().Lookup("wipe-secrets")
		if config.Origin(show)+config.Origin(wipe) == "" {
			return errors.New("--show-secrets and --wipe-secrets contradict each other")
		}
		f.ShowSecrets = config.Origin(show) == ""
	}
	return nil
}

// configurable returns the flags that .flate.yaml knows: those of each command, and those of a cluster.
func configurable(root *cobra.Command) (commands map[string]*pflag.FlagSet, cluster *pflag.FlagSet) {
	commands = map[string]*pflag.FlagSet{}
	for _, cmd := range commandsOf(root) {
		if cmd.Flags().Lookup("config") != nil {
			commands[commandName(cmd)] = cmd.Flags()
		}
	}
	cluster = pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	new(clusterFlags).register(cluster)
	return commands, cluster
}

func commandName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}

// share returns what all renders of the command have in common.
func (w *workspace) share() *simulate.Shared {
	w.once.Do(func() {
		table := memo.New(w.sourceOptions.Cache.Renders(), version.Build())
		if w.renderAll {
			table = memo.New(nil, "")
		}
		w.shared = simulate.NewShared(fetch.New(w.sourceOptions), table, w.flags.Concurrency)
	})
	return w.shared
}

func (w *workspace) close() {
	if w.shared != nil {
		w.shared.Client.Close()
		w.sourceOptions.Cache.Tidy(w.env.Now())
	}
}

// options returns those of a run over a directory in one state of the repository: the work tree, or the baseline of a diff.
func (w *workspace) options(state *checkout.Checkout, dir string) (simulate.Options, error) {
	entries, err := w.entries(state, dir)
	if err != nil {
		return simulate.Options{}, err
	}
	pins, err := w.pins(state)
	return simulate.Options{Checkout: state, Entries: entries, Pins: pins, Settings: func(entry discovery.Entry) (simulate.Settings, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.settings(entry)
	}}, err
}

// simulate renders the work tree, with progress, and says what it had to assume.
func (w *workspace) simulate(ctx context.Context) (*simulate.Result, error) {
	options, err := w.options(w.checkout, w.dir)
	if err != nil {
		return nil, err
	}
	meter := w.startProgress()
	options.Progress = meter.update
	result, err := simulate.Run(ctx, w.share(), options)
	meter.stop()
	if err != nil {
		return nil, err
	}
	w.noteAssumptions(result)
	if w.flags.Timings {
		printTimings(w.masked(w.env.Stderr, result), result)
	}
	return result, nil
}

// noteAssumptions says each thing once, with its clusters unless it holds for all.
func (w *workspace) noteAssumptions(result *simulate.Result) {
	var phrases []string
	clusters := map[string][]string{}
	for _, c := range result.Clusters {
		for _, phrase := range c.Assumptions {
			if clusters[phrase] = append(clusters[phrase], c.Name); len(clusters[phrase]) == 1 {
				phrases = append(phrases, phrase)
			}
		}
	}
	for i, phrase := range phrases {
		if len(clusters[phrase]) < len(result.Clusters) {
			phrases[i] += " for " + strings.Join(clusters[phrase], ", ")
		}
	}
	if text := strings.Join(phrases, "; "); text != "" && text != w.assumed {
		w.env.note("assuming %s", text)
		w.assumed = text
	}
}

// masked returns out with a last guard against the secret values of result, unless they were asked for.
// Each write must hold whole lines.
func (w *workspace) masked(out io.Writer, result *simulate.Result) io.Writer {
	if w.flags.ShowSecrets {
		return out
	}
	return result.Secrets().Writer(out)
}

// shown returns an object as it may be printed.
func (w *workspace) shown(o *manifest.Object) *manifest.Object {
	if w.flags.ShowSecrets {
		return o
	}
	return redact.Object(o)
}
