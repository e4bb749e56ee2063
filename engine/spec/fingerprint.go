package spec

import (
	"crypto/sha256"
	"encoding/json"

	"github.com/reckon/reckon/journal/resource"
)

// fingerprint hashes what the input wants, leaving out where it was written and
// how its targets are reached.
func fingerprint(in *Input) ([]byte, error) {
	h := sha256.New()
	enc := json.NewEncoder(h)
	for _, r := range in.Resources {
		r.Inputs = resource.RevealBody(r.Inputs)
		r.Config = nil
		r.Pos = Pos{}
		if err := enc.Encode(r); err != nil {
			return nil, Problem{Resource: r.ID, Message: err.Error()}
		}
	}
	return h.Sum(nil), nil
}
