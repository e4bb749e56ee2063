package sim

import (
	"reflect"
	"slices"
)

// Shrink returns the smallest scenario that it can find, by leaving things out of s,
// for which stillFails holds.
func Shrink(s Scenario, stillFails func(Scenario) bool) Scenario {
	for progress := true; progress; {
		progress = false
		// After a cut the next one has the same number, so none is tried twice in a pass.
		for n := 0; ; n++ {
			smaller, ok := nthCut(s, n)
			if !ok {
				break
			}
			if stillFails(smaller) {
				s = smaller
				progress = true
				n--
			}
		}
	}
	return s
}

// nthCut returns a copy of s with one cut made, if there are that many to choose from.
func nthCut(s Scenario, n int) (Scenario, bool) {
	s = s.clone()
	all := cuts(&s)
	if n >= len(all) {
		return s, false
	}
	all[n]()
	return s, true
}

func (s Scenario) clone() Scenario {
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Input = slices.Clone(step.Input)
		step.Tries = slices.Clone(step.Tries)
	}
	return s
}

// cuts returns each way to make s smaller, the largest first.
func cuts(s *Scenario) []func() {
	var all []func()
	for i := range s.Steps {
		all = append(all, func() { s.Steps = slices.Delete(s.Steps, i, i+1) })
	}
	all = append(all, fieldCuts(s, "Steps")...)
	all = append(all, resourceCuts(s)...)
	for i := range s.Steps {
		step := &s.Steps[i]
		all = append(all, fieldCuts(step, "Run", "Someone", "Input", "Flags")...)
		all = append(all, fieldCuts(&step.Flags)...)
		for j := range step.Tries {
			all = append(all, func() { step.Tries = slices.Delete(step.Tries, j, j+1) })
			all = append(all, fieldCuts(&step.Tries[j])...)
		}
		for j := range step.Input {
			all = append(all, func() { step.Input = slices.Delete(step.Input, j, j+1) })
			all = append(all, fieldCuts(&step.Input[j], essentialFields...)...)
		}
	}
	return all
}

var essentialFields = []string{"ID", "Kind", "Name"}

// resourceCuts returns the cuts that take one id, or one field, out of every step at once.
func resourceCuts(s *Scenario) (all []func()) {
	var present []string
	byField := map[int][]reflect.Value{}
	fieldTypes := reflect.VisibleFields(reflect.TypeFor[Resource]())
	for _, step := range s.Steps {
		for i := range step.Input {
			present = append(present, step.Input[i].ID)
			for n, field := range fieldTypes {
				value := reflect.ValueOf(&step.Input[i]).Elem().Field(n)
				if !value.IsZero() && !slices.Contains(essentialFields, field.Name) {
					byField[n] = append(byField[n], value)
				}
			}
		}
	}
	slices.Sort(present)
	for _, id := range slices.Compact(present) {
		all = append(all, func() {
			for i := range s.Steps {
				s.Steps[i].Input = slices.DeleteFunc(s.Steps[i].Input, func(r Resource) bool { return r.ID == id })
			}
		})
	}
	for n := range fieldTypes {
		if len(byField[n]) > 0 {
			all = append(all, func() {
				for _, value := range byField[n] {
					value.SetZero()
				}
			})
		}
	}
	return all
}

// fieldCuts returns a cut for each field of a struct that is set, but for the named ones.
func fieldCuts[T any](of *T, but ...string) (all []func()) {
	value := reflect.ValueOf(of).Elem()
	for n := range value.NumField() {
		if field := value.Field(n); !field.IsZero() && !slices.Contains(but, value.Type().Field(n).Name) {
			all = append(all, field.SetZero)
		}
	}
	return all
}
