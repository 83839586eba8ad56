package pin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"flate/internal/cache"
	"flate/internal/fetch"
)

// An Action is what a command does besides pinning new references and dropping unused ones.
type Action int

// The actions.
const (
	Keep Action = iota
	Update
	Rollback
	HoldAt
	Release
)

// A Request is one "flate pin" command.
type Request struct {
	Action Action
	// Names choose entries by an object that follows them, by chart or by URL. None chooses all.
	Names []string
	// Revision and Holder are those of [HoldAt].
	Revision, Holder string
	Now              time.Time
}

// ErrHeld is in the error for a request that would move a pin that someone else has set.
var ErrHeld = errors.New("held")

// Apply returns the lock as a request leaves it, and an account of each entry. It does not change l.
func (l *Lock) Apply(request Request, survey Surveyor) (*Lock, []Change, error) {
	request.Now = request.Now.UTC().Truncate(time.Second)
	e := &edit{Request: request, Lock: &Lock{formatVersion, slices.Clone(l.Entries)}}
	// A name may stand for a reference that is not pinned yet, or that someone else holds.
	if len(request.Names) > 0 || request.Action == Release {
		before, err := survey(e.Pins())
		if err != nil {
			return nil, nil, err
		}
		e.admit(before)
		e.foreign, e.clusters = before.held(), before.Clusters
	}
	pins, err := e.prepare()
	if err != nil {
		return nil, nil, err
	}
	after, err := survey(pins)
	if err != nil {
		return nil, nil, err
	}
	e.admit(after)
	e.drop(after)
	if i := slices.IndexFunc(e.Entries, func(entry Entry) bool { return !entry.Pin.fits(entry.Kind) }); i >= 0 {
		return nil, nil, fmt.Errorf("cannot hold %s at %q: %w", e.Entries[i].Reference, request.Revision,
			cmp.Or(errors.Join(after.Failures...), fetch.ErrNotFound))
	}
	return e.Lock, changes(l, e.Lock, after.held()), nil
}

// An edit is a request while it is carried out. It replaces what entries point to, and never changes it.
type edit struct {
	Request
	*Lock
	foreign []Use
	// clusters narrows what can be chosen, unless it is nil.
	clusters []string
}

// prepare acts on the chosen entries, and returns the pins for the run that follows.
func (e *edit) prepare() (fetch.Answers, error) {
	chosen, err := e.choose()
	if err != nil {
		return nil, err
	}
	var loosened []fetch.Reference
	for _, entry := range chosen {
		switch {
		case e.Action == Update && entry.Hold == nil:
			loosened = append(loosened, entry.Reference)
		case e.Action == Release && entry.Hold != nil:
			entry.Pin, entry.Hold = entry.Hold.Displaced, nil
		case e.Action == Rollback:
			err = entry.rollBack(e.Now)
		case e.Action == HoldAt:
			err = entry.hold(e.Revision, e.Holder, e.Now)
		}
		if err != nil {
			return nil, err
		}
	}
	pins := e.Pins()
	for _, ref := range loosened {
		delete(pins, ref)
	}
	return pins, nil
}

func (e *edit) choose() (chosen []*Entry, err error) {
	for i := range e.Entries {
		if entry := &e.Entries[i]; e.reaches(entry) && (len(e.Names) == 0 || slices.ContainsFunc(e.Names, entry.isNamed)) {
			chosen = append(chosen, entry)
		}
	}
	for _, name := range e.Names {
		named := slices.DeleteFunc(slices.Clone(chosen), func(entry *Entry) bool { return !entry.isNamed(name) })
		if err := e.checkChoice(name, named); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

func (e *edit) reaches(entry *Entry) bool {
	return e.clusters == nil || slices.ContainsFunc(entry.UsedBy, func(user string) bool {
		return slices.Contains(e.clusters, parseUser(user).Cluster)
	})
}

func (e *edit) checkChoice(name string, named []*Entry) error {
	foreign := slices.IndexFunc(e.foreign, func(use Use) bool {
		return use.User.isNamed(name) || namesReference(name, use.Reference)
	})
	// An entry may be only what a commit in the cluster displaces.
	free := slices.ContainsFunc(named, func(entry *Entry) bool {
		return slices.ContainsFunc(entry.UsedBy, func(user string) bool { return !isHeld(e.foreign, user) })
	})
	switch {
	case foreign >= 0 && !free && e.Action == Update:
	case foreign >= 0 && !free:
		use := e.foreign[foreign]
		return fmt.Errorf("%s is %w by %s, and only its holder can change that", use.User.ID, ErrHeld, use.Holder)
	case len(named) == 0:
		return fmt.Errorf(`nothing named %q follows a moving reference; "flate pin" lists what does`, name)
	case e.Action == Release && !slices.ContainsFunc(named, func(entry *Entry) bool { return entry.Hold != nil }):
		return fmt.Errorf("%s is not held", name)
	case len(named) > 1 && (e.Action == HoldAt || e.Action == Rollback):
		var choices []string
		for _, entry := range named {
			choices = append(choices, fmt.Sprintf("\n  %q, used by %s", entry.Reference, strings.Join(entry.UsedBy, ", ")))
		}
		return fmt.Errorf("%q names %d references; give its cluster with -p, or KIND/NAMESPACE/NAME, or one of these:%s",
			name, len(named), strings.Join(choices, ""))
	}
	return nil
}

func isHeld(foreign []Use, user string) bool {
	return slices.ContainsFunc(foreign, func(use Use) bool { return use.User.String() == user })
}

func namesReference(name string, ref fetch.Reference) bool {
	return name != "" && (name == ref.URL || name == ref.Chart || name == ref.String())
}

func (entry *Entry) isNamed(name string) bool {
	return namesReference(name, entry.Reference) || slices.ContainsFunc(entry.UsedBy, func(user string) bool {
		return parseUser(user).isNamed(name)
	})
}

func (entry *Entry) heldError() error {
	return fmt.Errorf(`%s is %w by %s; "flate pin --release" ends the hold`, entry.Reference, ErrHeld, entry.Hold.By)
}

func (entry *Entry) rollBack(now time.Time) error {
	switch {
	case entry.Hold != nil:
		return entry.heldError()
	case entry.Previous == nil:
		return fmt.Errorf("%s has no previous pin", entry.Reference)
	}
	entry.Pin, entry.Previous = Pin{entry.Previous.Resolution, Time{now}}, new(entry.Pin)
	return nil
}

// hold sets a pin that may lack its digest, which the next run looks up.
func (entry *Entry) hold(revision, holder string, now time.Time) error {
	switch {
	case isListing(entry.Kind):
		return fmt.Errorf("%s is a list, and cannot be held at one revision", entry.Reference)
	case entry.Hold == nil:
		entry.Hold = &Hold{holder, entry.Pin}
	case entry.Hold.By != holder:
		return entry.heldError()
	}
	entry.Pin = Pin{heldResolution(entry.Reference, revision), Time{now}}
	return nil
}

// heldResolution reads a revision: a name, a commit or digest, or both as "NAME@DIGEST".
func heldResolution(ref fetch.Reference, revision string) fetch.Resolution {
	name, digest := "", revision
	if at := strings.LastIndex(revision, "@"); at >= 0 {
		name, digest = revision[:at], revision[at+1:]
	}
	switch commit := "sha1:" + strings.ToLower(strings.TrimPrefix(digest, "sha1:")); {
	case ref.Kind == fetch.KindGit && commitDigest.MatchString(commit):
		if branch, ok := strings.CutPrefix(ref.Track, "branch "); ok && name == "" {
			name = branch
		}
		return fetch.Resolution{Name: name, Digest: commit}
	case cache.ValidDigest(digest) && (ref.Kind == fetch.KindOCI || name != ""): // A chart is found by its version.
		return fetch.Resolution{Name: name, Digest: digest}
	}
	return fetch.Resolution{Name: revision}
}

// admit enters what a run resolved.
func (e *edit) admit(survey *Survey) {
	index := map[fetch.Reference]int{}
	for i, entry := range e.Entries {
		index[entry.Reference] = i
	}
	for _, use := range survey.Uses {
		if !use.Reference.Pinnable() {
			continue
		}
		pin, observed := Pin{use.Resolution, Time{e.Now}}, describe(use.Resolution)
		i, known := index[use.Reference]
		if !known {
			i, index[use.Reference] = len(e.Entries), len(e.Entries)
			e.Entries = append(e.Entries, Entry{Reference: use.Reference, Pin: pin, Observed: observed})
		}
		switch entry := &e.Entries[i]; {
		case observed == describe(entry.Pin.Resolution):
		case entry.Hold != nil:
			entry.Pin = pin
		default:
			entry.Pin, entry.Previous, entry.Observed = pin, new(entry.Pin), observed
		}
		users := append(slices.Clone(e.Entries[i].UsedBy), use.User.String())
		slices.Sort(users)
		e.Entries[i].UsedBy = slices.Compact(users)
	}
}

// drop removes the users that a run looked for and did not find, and then the entries that have none.
func (e *edit) drop(survey *Survey) {
	type usage struct {
		ref  fetch.Reference
		user string
	}
	found := map[usage]bool{}
	for _, use := range survey.Uses {
		found[usage{use.Reference, use.User.String()}] = true
		// The pin that a commit in the cluster displaces is kept for when that hold ends.
		found[usage{use.Displaces, use.User.String()}] = true
	}
	for i, entry := range e.Entries {
		e.Entries[i].UsedBy = slices.DeleteFunc(slices.Clone(entry.UsedBy), func(user string) bool {
			return !found[usage{entry.Reference, user}] && survey.Covers(parseUser(user).Cluster)
		})
	}
	e.Entries = slices.DeleteFunc(e.Entries, func(entry Entry) bool { return len(entry.UsedBy) == 0 })
}
