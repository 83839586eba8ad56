package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"flate/internal/apiserver/catalogue"
)

// A Key is a setting that has the name of a flag.
type Key struct {
	Name string
	// Set takes one item, spelt as on the command line. A list adds it to those that it has.
	Set  func(item string) error
	Type Type
	Path PathForm
	// Narrows marks a key that makes a command look at less, which the user is told.
	Narrows bool

	// The rest describes a flag to [File.Check] and [Schema].
	Usage   string
	Choices []string
	// Forbidden marks a flag that reveals secrets, widens network access or writes.
	Forbidden bool
	// Hidden marks a flag that the file does not know, and AliasOf names the one that it stands for, if any.
	Hidden  bool
	AliasOf string
}

// Settable reports whether the file may set the key.
func (k Key) Settable() bool { return !k.Forbidden && !k.Hidden }

// A Type is the shape of a key's value.
type Type int

// The types.
const (
	Text Type = iota
	Switch
	Number
	List
)

// A PathForm says where a value holds a path. The file gives one from the root of the repository, and inside it.
type PathForm int

// The forms.
const (
	NoPath PathForm = iota
	WholePath
	NamedPath // NAME=PATH
	PathOrURL
)

// TextKey returns a key that sets a string.
func TextKey(name string, into *string) Key {
	return parsed(name, Text, into, func(item string) (string, error) { return item, nil })
}

// SwitchKey returns a key that sets a bool.
func SwitchKey(name string, into *bool) Key { return parsed(name, Switch, into, strconv.ParseBool) }

// NumberKey returns a key that sets an int.
func NumberKey(name string, into *int) Key { return parsed(name, Number, into, strconv.Atoi) }

// DurationKey returns a key that sets a duration.
func DurationKey(name string, into *time.Duration) Key {
	return parsed(name, Text, into, time.ParseDuration)
}

// ListKey returns a key that adds each item to a list, whose array it leaves alone.
func ListKey(name string, into *[]string) Key {
	return parsed(name, List, into, func(item string) ([]string, error) { return append(slices.Clip(*into), item), nil })
}

// WordsKey is [ListKey] for items that may hold several words, with commas between them.
func WordsKey(name string, into *[]string) Key {
	return parsed(name, List, into, func(item string) ([]string, error) {
		return slices.Concat(*into, strings.FieldsFunc(item, func(r rune) bool { return r == ',' })), nil
	})
}

func parsed[T any](name string, shape Type, into *T, parse func(string) (T, error)) Key {
	return Key{Name: name, Type: shape, Set: func(item string) error {
		value, err := parse(item)
		if err != nil {
			return fmt.Errorf("invalid argument %q: %w", item, err)
		}
		*into = value
		return nil
	}}
}

// As returns the key with a form of path.
func (k Key) As(form PathForm) Key {
	k.Path = form
	return k
}

// Narrowing returns the key with [Key.Narrows] set.
func (k Key) Narrowing() Key {
	k.Narrows = true
	return k
}

// Resolve sets keys from a command's own section, or else from the top of the file.
// It returns a sentence for each that narrows the command.
func (f *File) Resolve(command string, keys []Key) (narrowings []string, err error) {
	values := f.Values
	for _, c := range f.Commands {
		if c.Name == command {
			values = slices.Concat(c.Values, f.Values)
		}
	}
	for _, key := range keys {
		i := slices.IndexFunc(values, func(v Value) bool { return v.Flag == key.Name && len(v.Items) > 0 })
		if i < 0 || !key.Settable() {
			continue
		}
		items, err := f.set(key, values[i])
		if err != nil {
			return nil, err
		}
		if key.Narrows {
			origin := fmt.Sprintf("%s:%d", f.Path, values[i].Line)
			narrowings = append(narrowings, Narrowing(origin, key.Name, strings.Join(items, ",")))
		}
	}
	return narrowings, nil
}

// Narrowing says that something other than the command line makes a command look at less.
func Narrowing(origin, flag, value string) string {
	return fmt.Sprintf("%s narrows this run to --%s %s", origin, flag, value)
}

// ResolveCluster sets keys from the section of one cluster. Its value replaces theirs, or for a list adds to it.
func (f *File) ResolveCluster(c Cluster, keys []Key) error {
	for _, v := range c.Values {
		if key, known := lookup(v.Flag, keys); known {
			if _, err := f.set(key, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// set gives a key the items of a value, and returns them as it spelt them.
func (f *File) set(key Key, v Value) (items []string, err error) {
	if key.Type != List && len(v.Items) > 1 {
		return nil, f.errorf(v.Line, "%s takes one value, not a list", v.Key)
	}
	for _, item := range v.Items {
		item, err := f.spell(key, item)
		if err == nil {
			err = key.Set(item)
		}
		if err != nil {
			return nil, f.errorf(v.Line, "%s: %w", v.Key, err)
		}
		items = append(items, item)
	}
	return items, nil
}

var yamlSwitches = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// spell returns an item as the command line would have it.
func (f *File) spell(key Key, item string) (string, error) {
	name, dir, _ := strings.Cut(item, "=")
	asSwitch, isSwitch := yamlSwitches[strings.ToLower(item)]
	switch {
	case key.Path == WholePath, key.Path == PathOrURL && !catalogue.IsURL(item):
		return confine(f.Root, item)
	case key.Path == NamedPath && dir != "":
		dir, err := confine(f.Root, strings.TrimPrefix(dir, FromRoot))
		return name + "=" + dir, err
	case key.Type == Switch && isSwitch:
		return asSwitch, nil
	}
	return item, nil
}

// FromRoot starts a path that is relative to the root of the repository, as it does in Git.
const FromRoot = ":/"

// Variable returns the name of the environment variable of a flag.
func Variable(flag string) string {
	return "FLATE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
