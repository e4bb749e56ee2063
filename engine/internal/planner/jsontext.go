package planner

import (
	"encoding/json"
	"fmt"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// JSONWarnings warns of each JSON text in a resolved item that a reference has made
// invalid. Where the input can give a map in its place, it also warns of one whose
// values are not known yet, since that is the last chance before it is written.
func JSONWarnings(it *Item) (warnings []spec.Problem) {
	if it.Want == nil || len(it.Want.Refers) == 0 || !it.Active() {
		return nil
	}
	takesMaps := it.Runtime == spec.Terraform
	wayOut := "put text in quotation marks, and keep quotation marks, backslashes and line breaks out of it"
	if takesMaps {
		wayOut = "write the argument as a map or a list, which is encoded as JSON once its values are known"
	}
	for _, path := range link.JSONTexts(it.Want.Body) {
		value, _ := resource.Lookup(it.New.Inputs, path)
		text, known := resource.Reveal(value).(string)
		var fault string
		switch {
		case known && !json.Valid([]byte(text)):
			fault = "is not valid JSON"
		case !known && takesMaps:
			fault = "may come out as invalid JSON"
		default:
			continue
		}
		warnings = append(warnings, it.Problem(fmt.Sprintf("%s %s, since a reference's value goes into text unescaped; %s", path, fault, wayOut)))
	}
	return warnings
}
