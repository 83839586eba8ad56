package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// Check refuses the keys that name nothing. commands holds the keys of each
// command, and cluster those that can differ between clusters.
func (f *File) Check(commands map[string][]Key, cluster []Key) error {
	all := slices.Concat(slices.Collect(maps.Values(commands))...)
	errs := f.check(f.Values, all, append([]string{keyVersion, keyRoot, keyCommands, keyClusters}, sectionKeys...))
	for _, c := range f.Commands {
		if keys, known := commands[c.Name]; known {
			errs = append(errs, f.check(c.Values, keys, nil)...)
		} else {
			errs = append(errs, f.unknown(c.Line, c.Name, c.Name, slices.Sorted(maps.Keys(commands))))
		}
	}
	for _, c := range f.Clusters {
		for _, v := range c.Values {
			_, forOne := lookup(v.Flag, cluster)
			if _, forAll := lookup(v.Flag, all); forAll && !forOne {
				errs = append(errs, f.errorf(v.Line, "%s is the same for all clusters; move it to the top of the file", v.Key))
			} else {
				errs = append(errs, f.check([]Value{v}, cluster, append([]string{keyPath}, sectionKeys...))...)
			}
		}
	}
	return errors.Join(errs...)
}

// lookup returns the key of a name that the file knows. Of several, a forbidden one counts.
func lookup(name string, keys []Key) (found Key, known bool) {
	for _, key := range keys {
		if key.Name == name && !key.Hidden && (!known || key.Forbidden) {
			found, known = key, true
		}
	}
	return found, known
}

// check judges values by keys. others are the further names that may stand beside them.
func (f *File) check(values []Value, keys []Key, others []string) []error {
	var errs []error
	for _, v := range values {
		key, known := lookup(v.Flag, keys)
		switch {
		case !known:
			errs = append(errs, f.unknownValue(v, keys, others))
		case key.Forbidden:
			const format = "a file that a pull request can change may not set %s\n  hint: pass --%s, or set %s"
			errs = append(errs, f.errorf(v.Line, format, v.Key, v.Flag, Variable(v.Flag)))
		case v.nested:
			errs = append(errs, f.errorf(v.Line, "%s takes plain values, as --%s does", v.Key, v.Flag))
		}
	}
	return errs
}

func (f *File) unknownValue(v Value, keys []Key, others []string) error {
	meant, names := v.Flag, slices.Clone(others)
	for _, key := range keys {
		if key.Name == v.Flag {
			meant = cmp.Or(key.AliasOf, meant)
		}
		if key.Settable() {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return f.unknown(v.Line, v.Key, meant, slices.Compact(names))
}

// CheckFor is [File.Check] for a caller that is no command, and knows only some keys.
// others names the keys that only commands have.
func (f *File) CheckFor(keys, cluster []Key, others []string) error {
	for _, name := range others {
		keys = append(slices.Clip(keys), Key{Name: name})
	}
	commands := map[string][]Key{"": keys}
	for _, c := range f.Commands {
		commands[c.Name] = keys
	}
	return f.Check(commands, cluster)
}
