package kustomization

import (
	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/redact"
)

// traceSecrets marks the fields of content, which substitution made of o, that depend on a secret.
func (v *variables) traceSecrets(o *manifest.Object, asked map[string]Variable, content map[string]any) []manifest.Mark {
	if len(secretsIn(o, asked)) == 0 {
		return nil
	}
	return redact.TraceContent(content, func(decoys redact.Decoys) map[string]any {
		twin, _ := v.substituteTwin(o, decoys) // without a twin all is masked
		return twin
	})
}

// maskFailure returns why o cannot be substituted, without secret values.
func (v *variables) maskFailure(o *manifest.Object, asked map[string]Variable, err error) string {
	secrets := secretsIn(o, asked)
	if len(secrets) == 0 {
		return err.Error()
	}
	_, other := v.substituteTwin(o, redact.Decoys{})
	switch {
	case other == nil:
		return secrets.Pieces(err.Error()) + "; a secret value is the cause"
	case other.Error() != err.Error():
		return secrets.Pieces(err.Error())
	}
	return err.Error()
}

// secretsIn returns the secret texts of an object and of the variables that it asked for.
func secretsIn(o *manifest.Object, asked map[string]Variable) redact.Quotes {
	secrets := redact.Field(o)
	for _, variable := range asked {
		if variable.Shown != variable.Value {
			secrets = append(secrets, redact.InText(variable.Value, variable.Shown)...)
		}
	}
	return secrets
}

func (v *variables) substituteTwin(o *manifest.Object, decoys redact.Decoys) (map[string]any, error) {
	printed, err := quickyaml.Marshal(decoys.Object(o).Content())
	if err != nil {
		return nil, err
	}
	expanded, err := expand(string(printed), func(name string) (string, bool) {
		variable, _ := v.lookup(name)
		return decoys.Text(variable.Value, variable.Shown), true
	})
	if err != nil {
		return nil, err
	}
	return parse(expanded)
}

// Masked returns the account as it may be shown. quotes holds the secrets of the Kustomization and of its source.
func (d *Detail) Masked(
	quotes redact.Quotes, maskID func(manifest.ID) manifest.ID, maskObject func(*manifest.Object) *manifest.Object,
) *Detail {
	masked := *d
	masked.Source, masked.Revision, masked.Path = maskID(d.Source), quotes.Text(d.Revision), quotes.Text(d.Path)
	masked.Prepared, masked.Missing, masked.Wanted = nil, nil, nil
	masked.Built = make(map[manifest.ID]*manifest.Object, len(d.Built))
	for id, built := range d.Built {
		masked.Built[maskID(id)] = maskObject(built)
	}
	shown := func(variables map[string]Variable) map[string]Variable {
		all := make(map[string]Variable, len(variables))
		for name, v := range variables {
			all[name] = Variable{Value: v.Shown, Shown: v.Shown, From: maskID(v.From)}
		}
		return all
	}
	masked.Variables, masked.Provided = shown(d.Variables), shown(d.Provided)
	return &masked
}
