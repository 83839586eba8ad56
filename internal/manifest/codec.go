package manifest

import (
	"bytes"
	"encoding/gob"
)

// stored is an Object as the memo keeps it. Origin.Files stays out: it is shared by a whole build.
type stored struct {
	ID         ID
	APIVersion string
	Template   string
	Role       Role
	Seeded     bool
	Deleted    bool
	Defines    *Definition
	Secrets    []Mark
	JSON       string
}

// Pack serialises objects so that [Unpack] need not parse their content.
func Pack(objects []*Object) ([]byte, error) {
	all := make([]stored, len(objects))
	for i, o := range objects {
		all[i] = stored{o.ID, o.APIVersion, o.Origin.Template, o.Role, o.Seeded, o.Deleted, o.Defines, o.Secrets, o.body.json}
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(all)
	return out.Bytes(), err
}

// Unpack reverses [Pack]. It trusts the content, so check data's digest first.
func Unpack(data []byte) ([]*Object, error) {
	var all []stored
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&all); err != nil {
		return nil, err
	}
	objects := make([]*Object, len(all))
	for i, s := range all {
		objects[i] = &Object{
			ID: s.ID, APIVersion: s.APIVersion, Origin: Origin{Template: s.Template},
			Role: s.Role, Seeded: s.Seeded, Deleted: s.Deleted, Defines: s.Defines, Secrets: s.Secrets,
			body: &body{json: s.JSON},
		}
	}
	return objects, nil
}
