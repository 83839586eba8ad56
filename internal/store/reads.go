package store

import (
	"iter"

	"flate/internal/manifest"
)

// A Topic is a part of the store that can be read and can change.
type Topic struct {
	what aspect
	key  Key
}

type aspect uint8

const (
	objectAspect aspect = iota
	statusAspect
	kindAspect
	definitionsAspect
	typesAspect
)

func objectTopic(key Key) Topic        { return Topic{objectAspect, key} }
func statusTopic(id manifest.ID) Topic { return Topic{statusAspect, Key{ID: id}} }

func kindTopic(target string, kind manifest.GroupKind) Topic {
	return Topic{kindAspect, Key{target, kind.Named("", "")}}
}

func definitionsTopic(target, group string) Topic {
	return Topic{definitionsAspect, Key{target, manifest.ID{Group: group}}}
}

func typesTopic(target, group string) Topic {
	return Topic{typesAspect, Key{target, manifest.ID{Group: group}}}
}

// Reads is the record of what one step of a controller read, misses included.
// It belongs to one goroutine at a time.
type Reads struct {
	facts   []fact
	answers []*answer
	sights  []*sight
}

// A fact is one direct read. holds reports whether it would give the same result now.
type fact struct {
	topic Topic
	holds func() bool
}

// An answer is derived from other reads. It outlives them if asking again gives the same value.
type answer struct {
	from  *Reads
	again func() (from *Reads, same bool)
}

// Hold reports whether every read would give the same result now. It may renew
// what an answer rests on, so call [Reads.Topics] afterwards.
func (r *Reads) Hold() bool {
	for _, f := range r.facts {
		if !f.holds() {
			return false
		}
	}
	for _, a := range r.answers {
		if a.from.Hold() {
			continue
		}
		from, holds := a.again()
		if !holds {
			return false
		}
		a.from = from
	}
	return true
}

// Topics yields the topics that were read, some of them more than once.
func (r *Reads) Topics() iter.Seq[Topic] {
	return func(yield func(Topic) bool) { r.topics(yield) }
}

func (r *Reads) topics(yield func(Topic) bool) bool {
	for _, f := range r.facts {
		if !yield(f.topic) {
			return false
		}
	}
	for _, a := range r.answers {
		if !a.from.topics(yield) {
			return false
		}
	}
	return true
}

// Ask returns what question says about the cluster, and makes the caller depend
// on that answer alone: it runs again only when the answer changes. question is
// called again after writes, so it must be cheap and have no side effects.
func Ask[T comparable](r *Reader, question func(*Reader) T) T {
	ask := func() (T, *Reads) {
		inner := *r
		inner.reads = &Reads{}
		return question(&inner), inner.reads
	}
	value, from := ask()
	if len(from.facts)+len(from.answers) > 0 {
		r.reads.answers = append(r.reads.answers, &answer{from, func() (*Reads, bool) {
			now, from := ask()
			return from, same(now, value)
		}})
	}
	return value
}

// same is ==, but takes two objects for the same if they are equal.
func same[T comparable](a, b T) bool {
	equaler, ok := any(a).(interface{ Equal(T) bool })
	return a == b || ok && equaler.Equal(b)
}

// IDs returns the objects of the hub whose content or status was read outside
// [Ask], absent ones included, and some more than once.
func (r *Reads) IDs() []manifest.ID {
	var ids []manifest.ID
	for _, f := range r.facts {
		if f.topic.what <= statusAspect && f.topic.key.Target == "" {
			ids = append(ids, f.topic.key.ID)
		}
	}
	return ids
}
