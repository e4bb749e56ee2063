package chart

import "github.com/reckon/reckon/engine/spec/internal/manifest"

// fillBlankKeys gives an empty value to each key of a Secret or ConfigMap that has none.
// A template such as `password: {{ .Values.password | b64enc }}` renders a null for an
// empty value. Helm stores that key, and a Pod that refers to it cannot start without it.
func fillBlankKeys(o *manifest.Object) {
	kind := o.Head().GroupKind()
	if kind != "Secret" && kind != "ConfigMap" {
		return
	}
	for _, field := range []string{"data", "stringData", "binaryData"} {
		for key, value := range manifest.Map(o.Inputs, field) {
			if value == nil {
				o.Inputs = manifest.Set(o.Inputs, "", field, key)
			}
		}
	}
}
