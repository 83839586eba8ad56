package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/manifest"
)

// leastRepeats is the number of objects from which the same edit is shown once.
const leastRepeats = 3

// A block is a part of a review that is shown whole or not at all.
type block struct {
	// Change is that of the first object, with the edits to show.
	diff.Change
	// objects holds all that have these edits, if those are several.
	objects []manifest.ID
}

// blocks returns the edits that several objects share, and then what is left of each change.
func blocks(changes []diff.Change) (shared, own []block) {
	keys, holders := make([][]string, len(changes)), map[string][]int{}
	for i, c := range changes {
		for _, e := range c.Shown() {
			key, _ := json.Marshal([]any{c.Object.Kind, c.Clusters, c.Remark, patternOf(c, e), e.Type, e.From, e.To}) // plain data
			keys[i] = append(keys[i], string(key))
			if list := holders[string(key)]; e.Path != "" && (list == nil || list[len(list)-1] != i) {
				holders[string(key)] = append(list, i)
			}
		}
	}
	position := map[string]int{}
	for i, c := range changes {
		rest := block{Change: c}
		rest.Edits, rest.Brief = nil, nil
		for j, e := range c.Shown() {
			all := holders[keys[i][j]]
			if len(all) < leastRepeats {
				rest.Edits = append(rest.Edits, e)
				continue
			}
			if all[0] != i {
				continue
			}
			set := fmt.Sprint(all)
			if _, known := position[set]; !known {
				position[set], shared = len(shared), append(shared, sharedBlock(changes, all))
			}
			if !slices.ContainsFunc(changes[all[1]].Shown(), func(other diff.Edit) bool { return other.Path == e.Path }) {
				e.Path = patternOf(c, e)
			}
			shared[position[set]].Edits = append(shared[position[set]].Edits, e)
		}
		if len(rest.Edits) > 0 || len(c.Shown()) == 0 {
			own = append(own, rest)
		}
	}
	return shared, own
}

func sharedBlock(changes []diff.Change, holders []int) block {
	b := block{Change: changes[holders[0]]}
	b.Edits, b.Brief = nil, nil
	for _, i := range holders {
		b.objects = append(b.objects, changes[i].Object)
	}
	return b
}

// patternOf returns the path of an edit without the object's name, which its container often has too.
func patternOf(c diff.Change, e diff.Edit) string {
	for _, list := range []string{"containers.", "initContainers."} {
		e.Path = strings.ReplaceAll(e.Path, list+c.Object.Name+".", list+"<name>.")
	}
	return e.Path
}

// A statement is what the summary says about one object.
type statement struct {
	// subject names the object, and the entry goes on from that.
	subject string
	entry
	// alone, if set, is the whole text for an object of which nothing else says the same.
	alone         string
	object, owner manifest.ID
}

// general returns the entry as it would read for another object of which the same is true.
func (s statement) general() entry {
	edit := func(text string) string {
		if !s.owner.IsZero() && s.owner != s.object {
			text = replaceWord(text, s.owner.String(), "its "+s.owner.Kind)
		}
		if s.object.Namespace != "" {
			text = replaceWord(text, s.object.NamespacedName(), "\x00/"+s.object.Name)
		}
		return strings.ReplaceAll(replaceWord(text, s.object.Name, "<name>"), "\x00", "<namespace>")
	}
	return entry{edit(s.Text), edit(s.Quote), edit(s.Hint)}
}

// replaceWord replaces a word where it is no part of a longer one.
func replaceWord(text, word, with string) string {
	inWord := func(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }
	var out strings.Builder
	for word != "" {
		before, after, found := strings.Cut(text, word)
		if !found {
			break
		}
		if before != "" && inWord(before[len(before)-1]) || after != "" && inWord(after[0]) {
			out.WriteString(before + word)
		} else {
			out.WriteString(before + with)
		}
		text = after
	}
	return out.String() + text
}

var pluralVerbs = strings.NewReplacer(
	" holds data ", " hold data ", " is suspended, ", " are suspended, ", " fails with ", " fail with ",
	"and blocks ", "and each blocks ",
	" has the state unknown, so what the change does to its ", " have the state unknown, so what the change does to their ",
)

// once says each thing once, for all the objects that it is true of.
func (s summary) once(statements []statement) []entry {
	// What reads the same as it is needs no names taken out.
	same := map[entry]int{}
	for _, one := range statements {
		same[one.entry]++
	}
	var order []entry
	groups := map[entry][]statement{}
	for _, one := range statements {
		key := one.entry
		if same[key] == 1 {
			key = one.general()
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], one)
	}
	entries := make([]entry, len(order))
	for i, key := range order {
		group := groups[key]
		if len(group) > 1 {
			entries[i] = entry{s.subjects(group) + pluralVerbs.Replace(key.Text), key.Quote, key.Hint}
			continue
		}
		entries[i] = group[0].entry
		entries[i].Text = cmp.Or(group[0].alone, s.subjects(group)+group[0].Text)
	}
	return entries
}

// subjects names the objects of some statements, and a kind only where it changes.
func (s summary) subjects(group []statement) string {
	var names []string
	for i, one := range group[:min(len(group), s.most)] {
		name := cmp.Or(one.subject, one.object.String())
		if i > 0 && one.object.Kind == group[i-1].object.Kind {
			name = strings.TrimPrefix(name, one.object.Kind+" ")
		}
		names = append(names, name)
	}
	if more := len(group) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
