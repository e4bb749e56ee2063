package api

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Status returns the server's answer in err. Its Code is zero if there was none.
func Status(err error) metav1.Status {
	var answer apierrors.APIStatus
	if errors.As(err, &answer) {
		return answer.Status()
	}
	return metav1.Status{}
}

// Causes lists the fields that the server found fault with.
func Causes(err error) []metav1.StatusCause {
	details := Status(err).Details
	if details != nil {
		return details.Causes
	}
	return nil
}

// malformed matches the faults in a manifest that the server reports as its own.
var malformed = regexp.MustCompile(`failed to create typed patch object|failed to convert new object|cannot be handled as a|` +
	`illegal base64|request is too large|trying to send message larger than max`)

// IsMalformed reports whether the server could not read or store a manifest at all.
func IsMalformed(err error) bool { return malformed.MatchString(Status(err).Message) }

// IsUnserved reports whether a 404 is about a request's path rather than its object. The
// resource has then left the version in which discovery showed it, and its objects may
// live on in another.
func IsUnserved(err error) bool {
	return apierrors.IsNotFound(err) && strings.HasPrefix(Status(err).Message, "the server could not find the requested resource")
}

// isAbsent reports whether the server has looked for an object and found none.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) && !IsUnserved(err) }

// IsLostVersion reports whether an apply failed over fields that were written in a
// version which the object's CRD no longer has.
func IsLostVersion(err error) bool {
	return strings.Contains(Status(err).Message, "invalid group/version")
}

// IsNarrowerVersion reports whether an apply failed because some of the object's fields were
// written in another version of its CRD, whose schema lacks a field that the object now has.
func IsNarrowerVersion(err error) bool {
	message := Status(err).Message
	return strings.Contains(message, "failed to convert") && strings.Contains(message, "field not declared in schema")
}

// lacksRight matches the refusal of an authorizer, which comes before any look at the body.
var lacksRight = regexp.MustCompile(`cannot (patch|create|update) resource`)

// LacksRight reports whether the user may not make such a write at all.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && lacksRight.MatchString(Status(err).Message)
}

// denial matches the refusal of an admission webhook or policy.
var denial = regexp.MustCompile(`denied (the )?request`)

// IsDenied reports whether an admission webhook or policy has refused a write.
func IsDenied(err error) bool { return denial.MatchString(Status(err).Message) }

// IsWebhookDown reports whether a webhook that must see a request could not be reached.
func IsWebhookDown(err error) bool {
	message := Status(err).Message
	return strings.Contains(message, "failed calling webhook") || strings.Contains(message, "conversion webhook for")
}

// IsFieldConflict reports whether an apply would change another manager's fields.
func IsFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// IsStale reports whether a write was refused for its resourceVersion.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) && strings.Contains(Status(err).Message, "the object has been modified")
}

// Stale returns the error with which a server refuses a write for its resourceVersion.
func Stale(it Item) error {
	return apierrors.NewConflict(it.name().GroupResource(), it.Name, errors.New("the object has been modified"))
}

// IsOtherObject reports whether a write was refused for its UID.
func IsOtherObject(err error) bool {
	return apierrors.IsConflict(err) && strings.Contains(Status(err).Message, "UID") ||
		slices.ContainsFunc(Causes(err), func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
}

// DidNothing reports whether a write that failed with err certainly had no effect.
func DidNothing(err error) bool {
	code := Status(err).Code
	if code != 0 {
		clientError := code < http.StatusInternalServerError && code != http.StatusRequestTimeout
		webhookFailed := strings.Contains(Status(err).Message, "failed calling webhook")
		return clientError || IsMalformed(err) || webhookFailed
	}
	if _, unsent := errors.AsType[*CredentialError](err); unsent {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// MayPass reports whether the same request may work later, and how long to wait first.
func MayPass(err error) (after time.Duration, ok bool) {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	after = time.Duration(seconds) * time.Second
	code := Status(err).Code
	if code != 0 {
		busy := code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
		serverError := code >= http.StatusInternalServerError && !IsMalformed(err)
		return after, busy || serverError || IsStale(err) || IsUnserved(err)
	}
	if credentials, ok := errors.AsType[*CredentialError](err); ok {
		return 0, credentials.Renewal
	}
	_, network := errors.AsType[*net.OpError](err)
	return 0, network || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) || strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error")
}
