package engine

import "text/template"

func boundedFuncs() template.FuncMap { return nil }
