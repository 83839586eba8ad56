// Package export writes rendered objects to a directory that it owns, one file
// for each. [Prepare] works out a [Plan] and touches nothing; [Plan.Apply] carries it out.
package export

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
	"flate/internal/simulate/discovery"
)

// An Item is an object to export.
type Item struct {
	*manifest.Object
	// Target names the cluster that it is applied to, and is empty for the hub.
	Target string
	// Incomplete marks an object that was rendered without some of its values.
	Incomplete bool
}

// Options say what to do with the objects that cannot be written as they are.
type Options struct {
	// SkipSecrets leaves out Secrets, and the objects that hold a value from one.
	SkipSecrets bool
	// SkipUnknown leaves out the objects that hold placeholders or seeded values.
	SkipUnknown bool
	// Keys are the user's own. A file that they open needs no fingerprint.
	Keys sops.Keys
	Now  time.Time
}

// A Refusal is an object that would be written wrongly or unsafely.
type Refusal struct {
	ID manifest.ID
	// Reason says why, and WayOut what to do about it.
	Reason, WayOut string
}

// A RefusedError lists every object that keeps an export from being made.
type RefusedError struct{ Refusals []Refusal }

func (e *RefusedError) Error() string {
	var text strings.Builder
	text.WriteString("nothing was exported:")
	var ways []string
	for _, r := range e.Refusals {
		fmt.Fprintf(&text, "\n  %s %s", r.ID, r.Reason)
		if !slices.Contains(ways, r.WayOut) {
			ways = append(ways, r.WayOut)
		}
	}
	return text.String() + "\n  hint: " + strings.Join(ways, "\n  hint: ")
}

const (
	wayOutUnknown = "give the values with --decrypt, --cluster-state or the chart's own values, or pass --skip-unknown to leave such objects out"
	wayOutSecret  = "add a rule with an age recipient to " + sops.RulesFile +
		", or pass --skip-secrets to leave such objects out"
	wayOutExposed = "take the value from a ConfigMap, or pass --skip-secrets to leave such objects out"
)

// A draft is the file of one item.
type draft struct {
	Item
	name string
	// keys and recipients are set for a file that is encrypted.
	keys, recipients []string
	content          []byte
}

// Prepare returns what it takes to make dir hold items. Of two items with one
// ID and target the first counts. Objects that cannot be written give a [*RefusedError].
func Prepare(dir string, items []Item, options Options) (*Plan, error) {
	p, err := open(dir)
	if err != nil {
		return nil, err
	}
	drafts, err := p.draft(items, options)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, d := range drafts {
		group.Go(func() (err error) {
			d.content = manifest.AppendYAML(nil, d.Object)
			if d.keys != nil {
				d.content, err = d.encrypt(p.old[d.name], options)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	indexes := map[string][]string{}
	for _, d := range drafts {
		p.new[d.name] = d.content
		indexes[path.Dir(d.name)] = append(indexes[path.Dir(d.name)], path.Base(d.name))
	}
	if len(drafts) > 0 {
		p.new[indexFile] = index(nil)
	}
	for dir, names := range indexes {
		p.new[path.Join(dir, indexFile)] = index(names)
	}
	p.compare()
	return p, p.planParent()
}

func (p *Plan) draft(items []Item, options Options) ([]*draft, error) {
	var drafts []*draft
	var refusals []Refusal
	var rules *sops.Rules
	seen := map[string]bool{}
	for _, item := range items {
		d := &draft{Item: item, name: fileName(item)}
		if seen[d.name] {
			continue
		}
		seen[d.name] = true
		keys, exposed := secretKeys(item.Object)
		switch reason := unknown(item); {
		case options.SkipSecrets && (keys != nil || exposed != ""), options.SkipUnknown && reason != "":
			p.Skipped = append(p.Skipped, redact.ID(item.Object))
			continue
		case reason != "":
			refusals = append(refusals, Refusal{redact.ID(item.Object), reason, wayOutUnknown})
		case exposed != "":
			refusals = append(refusals, Refusal{
				redact.ID(item.Object), "has a value from a Secret in " + exposed + ", which SOPS cannot hide", wayOutExposed,
			})
		case keys != nil:
			if rules == nil {
				found, err := sops.FindRules(p.dir)
				if err != nil {
					return nil, err
				}
				rules = &found
			}
			var err error
			d.keys, d.name = keys, strings.TrimSuffix(d.name, ".yaml")+encryptedSuffix
			d.recipients, err = rules.Recipients(p.path(d.name))
			if err != nil {
				refusals = append(refusals, Refusal{redact.ID(item.Object), "must be encrypted, but " + err.Error(), wayOutSecret})
			}
		}
		drafts = append(drafts, d)
	}
	if refusals != nil {
		return nil, &RefusedError{refusals}
	}
	return drafts, nil
}

// unknown says why an object is not what Flux would apply, or returns "".
func unknown(item Item) string {
	holds := placeholder.In(item.JSON())
	if item.ID.Is(manifest.Secret) {
		holds = holds || slices.ContainsFunc(slices.Collect(maps.Values(item.Data())), placeholder.In)
	}
	switch {
	case holds:
		return "holds a placeholder for a value that is not known offline"
	case item.Seeded:
		return "holds a chart's random, time or key values, which are predictable here"
	case item.Incomplete:
		return "was rendered without values that are not known offline"
	}
	return ""
}

const indexFile = "kustomization.yaml"

// isIndex reports whether flate wrote a kustomization file, and so owns its directory.
func isIndex(file []byte) bool {
	return bytes.HasPrefix(manifest.Text(file), []byte(discovery.ExportMarker))
}

func index(names []string) []byte {
	text := bytes.NewBufferString(discovery.ExportMarker +
		"\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:")
	if len(names) == 0 {
		text.WriteString(" []")
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		text.WriteString("\n  - " + name)
	}
	return append(text.Bytes(), '\n')
}

// ErrNotOwned says that a directory has files which flate did not write.
var ErrNotOwned = errors.New("it was not written by flate export; name a new or empty directory")
