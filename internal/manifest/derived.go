package manifest

import "slices"

// Derive returns a function that computes something of an object's content once, and keeps it as long as that.
// So a workspace that runs again pays only for the objects that have changed. compute must look at nothing but
// the content and its marks, and what it returns is shared.
func Derive[T any](compute func(*Object) T) func(*Object) T {
	key := new(byte)
	return func(o *Object) T {
		for d := o.body.derived.Load(); d != nil; d = d.next {
			if d.key == key && slices.EqualFunc(d.secrets, o.Secrets, Mark.Equal) {
				value, _ := d.value.(T)
				return value
			}
		}
		value := compute(o)
		// Of two at once one may be lost, and is then computed again.
		o.body.derived.Store(&derived{key, o.Secrets, value, o.body.derived.Load()})
		return value
	}
}

type derived struct {
	key     *byte
	secrets []Mark
	value   any
	next    *derived
}
