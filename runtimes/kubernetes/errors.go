package kubernetes

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// classify marks an error that may pass.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if after, ok := api.MayPass(err); ok {
		return runtimes.Transient(err, after)
	}
	return err
}

// classifyWrite also marks the error of a write that certainly did nothing.
func classifyWrite(err error) error {
	if api.DidNothing(err) {
		err = runtimes.Refused(err)
	}
	return classify(err)
}

var (
	// immutableText matches each way in which the server says that a field cannot change.
	immutableText = regexp.MustCompile(`immutable|updates to .* are forbidden|updates may not|may not change once set|` +
		`cannot change roleRef|may not be changed|may not be updated|cannot be (changed|modified|updated)`)
	// statefulSetMayChange matches the fields that its refusal of a whole spec is not about.
	statefulSetMayChange = regexp.MustCompile(`^spec\.(replicas|ordinals|template|updateStrategy|revisionHistoryLimit|persistentVolumeClaimRetentionPolicy|minReadySeconds)\b`)
	// quotedValue matches the value that the server quotes before its complaint.
	quotedValue = regexp.MustCompile(`(?s)^(Invalid value|Unsupported value|Duplicate value): ("(?:[^"\\]|\\.)*"|.*[}\]]|[^:]*)`)
	// typedValue matches the value in a complaint about a field's type.
	typedValue = regexp.MustCompile(`&value\.valueUnstructured\{Value:(.*)\}`)
	typedPatch = regexp.MustCompile(`^failed to create typed patch object \(.*?\): `)
)

// immutableFields lists the fields that a refusal calls unchangeable, and reports
// whether it finds no other fault.
func immutableFields(err error) (frozen []string, only bool) {
	if !apierrors.IsInvalid(err) {
		return nil, false
	}
	causes := api.Causes(err)
	for _, cause := range causes {
		if immutableText.MatchString(quotedValue.ReplaceAllString(cause.Message, "")) {
			frozen = append(frozen, cause.Field)
		}
	}
	return frozen, len(frozen) > 0 && len(frozen) == len(causes)
}

func missingNamespace(err error) bool {
	details := api.Status(err).Details
	return apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces"
}

// awaitsController reports whether a write came before its namespace's default account,
// or before a new quota has been counted.
func awaitsController(err error) bool {
	message := api.Status(err).Message
	return apierrors.IsForbidden(err) &&
		(strings.Contains(message, `serviceaccount "default" not found`) || strings.Contains(message, "status unknown for quota"))
}

// reworded is a server's error in words for the user.
type reworded struct {
	text string
	error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.error }

// longestQuote is the longest value that an error repeats.
const longestQuote = 80

// explain rewords the server's refusal of a manifest. It quotes no value of an
// object with secrets, since the server writes values in forms that no redactor knows.
func (w *write) explain(err error) error {
	if api.Status(err).Code == 0 {
		return err
	}
	secret := object.KindOf(w.want) == object.Secret || slices.ContainsFunc(w.sources(), func(b resource.Body) bool {
		return resource.Contains[resource.Secret](b)
	})
	causes := api.Causes(err)
	switch {
	case missingNamespace(err):
		return &reworded{fmt.Sprintf("the namespace %s does not exist; add it to the input, or pass --create-namespace", w.Namespace), err}
	case api.IsMalformed(err):
		value := "$1"
		if secret {
			value = "another type"
		}
		text := typedValue.ReplaceAllString(typedPatch.ReplaceAllString(err.Error(), ""), value)
		if before, _, quotes := strings.Cut(text, ", got "); quotes && secret {
			text = before
		}
		return &reworded{"the server cannot read it: " + strings.TrimPrefix(text, "."), err}
	case apierrors.IsInvalid(err) && len(causes) > 0:
		var faults []string
		for _, cause := range causes {
			message := cause.Message
			quote := quotedValue.FindStringSubmatch(message)
			if quote != nil && (secret || len(quote[2]) > longestQuote) {
				message = quote[1] + message[len(quote[0]):]
			}
			message, _, _ = strings.Cut(message, "\n") // a diff of the whole spec may follow
			faults = append(faults, strings.TrimPrefix(cause.Field+": "+message, ": "))
		}
		return &reworded{"the server refuses it: " + strings.Join(faults, "; "), err}
	}
	return err
}

// redacted returns a manifest as JSON, with what is secret in sources masked.
func redacted(manifest object.Object, sources ...resource.Body) string {
	text, _ := json.Marshal(resource.Conceal(object.MarkSecret(manifest), sources...))
	return string(text)
}

// listed joins names, and counts those past the first few.
func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
