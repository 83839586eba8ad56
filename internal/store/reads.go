package store

import (
	"hash/maphash"
	"iter"

	"flate/internal/manifest"
)

// A Topic stands for a part of the store that can be read and can change. It is a hash, since there are many and
// they are often looked up. Were two parts to share one, a reader would only be checked in vain.
type Topic uint64

var topicSeed = maphash.MakeSeed()

func objectTopic(key Key) Topic        { return Topic(maphash.Comparable(topicSeed, key)) }
func statusTopic(id manifest.ID) Topic { return Topic(maphash.Comparable(topicSeed, id)) }

// Reads is the record of what one step of a controller read, misses included.
// It belongs to one goroutine at a time.
type Reads struct {
	facts   []fact
	answers []*answer
	sights  []*sight
	ids     []manifest.ID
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
func (r *Reads) Hold() bool { return r.Outlast(nil) }

// Outlast is [Reads.Hold] for reads that held before some topics changed. Nil stands for all.
func (r *Reads) Outlast(changed map[Topic]bool) bool {
	for _, f := range r.facts {
		if (changed == nil || changed[f.topic]) && !f.holds() {
			return false
		}
	}
	for _, a := range r.answers {
		if a.from.Outlast(changed) {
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
// [Ask], absent ones included, and some more than once. The slice is shared.
func (r *Reads) IDs() []manifest.ID { return r.ids }

// name adds an object to [Reads.IDs]. The record of a question has no sights.
func (r *Reads) name(key Key) {
	if key.Target == "" && r.sights != nil {
		r.ids = append(r.ids, key.ID)
	}
}
