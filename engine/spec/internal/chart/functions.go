package chart

import (
	"context"
	"reflect"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/reckon/reckon/journal/resource"
)

// byChance names the template functions that give another result at each call.
var byChance = []string{
	"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// contrastShift moves a clock so that every field of the time is another.
const contrastShift = (400*24+1)*time.Hour + time.Minute + time.Second

// functions returns the template functions that take the place of Helm's own. They
// note in out when a template uses what another render may not find the same.
func (r Release) functions(ctx context.Context, out *Output) template.FuncMap {
	plain := sprig.TxtFuncMap()
	plain["now"] = time.Now
	if r.Contrast {
		plain["now"] = func() time.Time { return time.Now().Add(contrastShift) }
	}
	if r.Own != nil {
		// Two draws from a small range could be the same, and pass for steady.
		plain["randInt"] = func(low, high int) int {
			if r.Contrast {
				return high - 1
			}
			return low
		}
	}

	functions := template.FuncMap{"cidrsubnet": cidrSubnet, "cidrhost": cidrHost}
	for _, name := range append(slices.Clip(byChance), "now") {
		function := reflect.ValueOf(plain[name])
		functions[name] = reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
			out.Unsteady = true
			return function.Call(arguments)
		}).Interface()
	}

	functions["lookup"] = func(apiVersion, kind, namespace, name string) (resource.Body, error) {
		found, err := r.Cluster.lookup(ctx, apiVersion, kind, namespace, name)
		if err != nil {
			return found, err
		}
		hidden := func(object any) bool {
			body, _ := object.(resource.Body)
			own := r.Own != nil && r.Own(body)
			out.Unsteady = out.Unsteady || own
			if own && r.hideOwn {
				return true
			}
			if r.LeftOver != nil && r.LeftOver(body) {
				out.foundLeftOver = true
			}
			return false
		}
		if items, isList := found["items"].([]any); isList && name == "" {
			found["items"] = slices.DeleteFunc(items, hidden)
		} else if hidden(found) {
			return resource.Body{}, nil
		}
		return found, nil
	}
	return functions
}
