package manifest

import (
	"encoding/json"
	"errors"
	"strings"
)

// A head is what the memo keeps of an Object besides its content. Origin.Files stays out: it is shared by a whole build.
type head struct {
	ID         ID
	APIVersion string
	Template   string      `json:",omitzero"`
	Role       Role        `json:",omitzero"`
	Seeded     bool        `json:",omitzero"`
	Deleted    bool        `json:",omitzero"`
	Defines    *Definition `json:",omitzero"`
	Secrets    []Mark      `json:",omitzero"`
}

// Pack appends objects so that [Unpack] need neither parse nor copy their content: a line with their heads, and one
// for each.
func Pack(out []byte, objects []*Object) []byte {
	heads := make([]head, len(objects))
	for i, o := range objects {
		heads[i] = head{o.ID, o.APIVersion, o.Origin.Template, o.Role, o.Seeded, o.Deleted, o.Defines, o.Secrets}
	}
	line, _ := json.Marshal(heads) // plain data
	out = append(append(out, line...), '\n')
	for _, o := range objects {
		out = append(append(out, o.body.json...), '\n')
	}
	return out
}

// Unpack reverses one [Pack], and returns what follows. It trusts the content, so check the text's digest first.
func Unpack(text string) (objects []*Object, rest string, err error) {
	var heads []head
	line, rest, whole := strings.Cut(text, "\n")
	if err := json.Unmarshal([]byte(line), &heads); err != nil {
		return nil, "", err
	}
	objects = make([]*Object, len(heads))
	for i, h := range heads {
		line, rest, whole = strings.Cut(rest, "\n")
		objects[i] = &Object{
			ID: h.ID, APIVersion: h.APIVersion, Origin: Origin{Template: h.Template},
			Role: h.Role, Seeded: h.Seeded, Deleted: h.Deleted, Defines: h.Defines, Secrets: h.Secrets,
			body: &body{json: line},
		}
	}
	if !whole {
		return nil, "", errors.New("the objects are cut short")
	}
	return objects, rest, nil
}
