package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
)

var (
	errTooDeep   = fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	errExpansion = fmt.Errorf("its aliases expand past the limit of 400,000 values or %d MiB; write the values out, or use fewer aliases", MaxBytes>>20)
)

// valueCost is what each value counts towards a budget, besides its text.
const valueCost = 2

// budget is how much more text the documents of one file may expand to.
type budget struct{ left atomic.Int64 }

func newBudget() *budget {
	b := &budget{}
	b.left.Store(MaxBytes)
	return b
}

func (b *budget) spent() bool { return b.left.Load() < 0 }

// convert turns what a parser gave into what kubectl would send.
func (b *budget) convert(v any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	text, _ := v.(string)
	if b.left.Add(-int64(len(text)+valueCost)) < 0 {
		return nil, errExpansion
	}
	switch t := v.(type) {
	case map[any]any:
		m := make(map[string]any, len(t))
		for k, child := range t {
			key, err := keyText(k)
			if err != nil {
				return nil, err
			}
			b.left.Add(-int64(len(key)))
			m[key], err = b.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return m, nil
	case map[string]any:
		for k, child := range t {
			t[k], err = b.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
		}
	case []any:
		for i, child := range t {
			t[i], err = b.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
		}
	case int:
		return int64(t), nil
	case uint64:
		return json.Number(strconv.FormatUint(t, 10)), nil
	case float64:
		return number(t)
	case json.Number:
		if n, err := t.Int64(); err == nil {
			return n, nil
		}
		if f, err := t.Float64(); err == nil && strings.ContainsAny(string(t), ".eE") {
			return number(f)
		}
	}
	return v, nil
}

// number gives a whole number as an integer, as its trip through JSON would.
func number(f float64) (any, error) {
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return nil, errors.New("it holds .inf or .nan, which JSON has no number for; quote the value")
	case f == math.Trunc(f) && math.Abs(f) < math.MaxInt64:
		return int64(f), nil
	}
	return f, nil
}

func keyText(key any) (string, error) {
	switch t := key.(type) {
	case string:
		return t, nil
	case float64:
		return strconv.FormatFloat(t, 'g', -1, 32), nil
	case nil:
		return "", errors.New(`a key is null; quote it if you mean the text "null" or "~"`)
	}
	return fmt.Sprint(key), nil
}

// FromJSON reads one JSON value that a program wrote.
func FromJSON(data []byte) (any, error) {
	dec := json.NewDecoder(strings.NewReader(string(data)))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return nil, err
	}
	return newBudget().convert(v, 0)
}

// Describe names the type of a value, without showing the value.
func Describe(v any) string {
	switch v.(type) {
	case nil:
		return "nothing"
	case bool:
		return "a boolean"
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}
