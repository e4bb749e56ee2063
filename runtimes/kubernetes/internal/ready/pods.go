package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// defaultFailures is how many failures of one container are put up with.
const defaultFailures = 2

// Container is the status of one container of a Pod.
type Container struct {
	Name string
	// Started says that its current run has a log.
	Started  bool
	Restarts int64

	image string
	ready bool
	// waiting is why it is not running, and message the kubelet's words on that.
	waiting, message string
	// exit describes its latest failed run, and failures counts such runs.
	exit     string
	failures int64
}

// Containers returns the containers of a Pod, init containers first.
func Containers(pod object.Object) (containers []Container) {
	for _, status := range slices.Concat(object.List(pod, "status", "initContainerStatuses"), object.List(pod, "status", "containerStatuses")) {
		c := Container{
			Name: object.String(status, "name"), Restarts: object.Int(status, "restartCount"), ready: object.Bool(status, "ready"),
			image:   object.String(status, "image"),
			waiting: object.String(status, "state", "waiting", "reason"), message: object.String(status, "state", "waiting", "message"),
		}
		ended := object.Map(status, "state", "terminated")
		c.Started = ended != nil || object.Get(status, "state", "running") != nil
		succeeded := ended != nil && object.Int(ended, "exitCode") == 0
		restartLoop := c.Restarts != 0 && object.String(pod, "spec", "restartPolicy") == "Always"
		if succeeded && !restartLoop {
			c.ready = true
			ended = nil
		}
		c.failures = c.Restarts
		if ended != nil || c.waiting == "CrashLoopBackOff" {
			c.failures++
		}
		if ended == nil {
			ended = object.Map(status, "lastState", "terminated")
		}
		if ended != nil {
			c.exit = fmt.Sprintf("exited with code %d (%s)", object.Int(ended, "exitCode"), cmp.Or(object.String(ended, "reason"), "no reason given"))
		}
		containers = append(containers, c)
	}
	return containers
}

// trouble says what is wrong with a container, or is "" if it is only starting.
func (c Container) trouble() string {
	switch {
	case c.ready:
		return ""
	case c.waiting == "CrashLoopBackOff":
		return fmt.Sprintf("is in CrashLoopBackOff after %d restarts; it last %s", c.Restarts, cmp.Or(c.exit, "exited"))
	case strings.Contains(c.waiting, "Image"):
		return strings.TrimSuffix(fmt.Sprintf("is in %s for the image %s: %s", c.waiting, c.image, c.message), ": ")
	case c.waiting != "" && c.waiting != "ContainerCreating" && c.waiting != "PodInitializing":
		return strings.TrimSuffix("is in "+c.waiting+": "+c.message, ": ")
	}
	return c.exit
}

func (c Container) describe(pod object.Object) string {
	return fmt.Sprintf("container %s of Pod %s %s", c.Name, object.Name(pod), c.trouble())
}

// Culprit returns the container that best explains why Pods are not ready, with its
// Pod. Either may be missing.
func Culprit(pods []object.Object) (worst object.Object, culprit Container) {
	best := 0
	for _, pod := range pods {
		if best == 0 && !object.ConditionOf(pod, "Ready").True() {
			worst = pod
			best = 1
		}
		for _, c := range Containers(pod) {
			switch {
			case c.trouble() != "":
				return pod, c
			case !c.ready && best < 2:
				worst = pod
				culprit = c
				best = 2
			}
		}
	}
	return worst, culprit
}

// troubleAmong returns what is wrong with the Pods as a further clause, or "".
func troubleAmong(pods []object.Object) string {
	pod, c := Culprit(pods)
	if c.trouble() != "" {
		return "; " + c.describe(pod)
	}
	scheduled := object.ConditionOf(pod, "PodScheduled")
	if scheduled.False() {
		return fmt.Sprintf("; Pod %s cannot be scheduled: %s", object.Name(pod), scheduled.Message)
	}
	reason := object.String(pod, "status", "reason")
	if reason != "" {
		return fmt.Sprintf("; Pod %s: %s: %s", object.Name(pod), reason, object.String(pod, "status", "message"))
	}
	return ""
}

// IsCurrent reports whether child is of the newest revision of its owner.
func IsCurrent(owner, child object.Object) bool {
	if object.Get(child, "metadata", "deletionTimestamp") != nil {
		return false
	}
	// A Pod that was evicted, or whose node shut down, is replaced. Only a Job counts it.
	if object.String(child, "status", "phase") == "Failed" && object.KindOf(owner) != object.Job {
		return false
	}
	switch object.KindOf(owner) {
	case object.Deployment:
		// The revision annotations trail a return to an earlier template.
		template := object.Without(object.Map(child, "spec", "template"), []string{"metadata", "labels"}, "pod-template-hash")
		return resource.Equal(template, object.Map(owner, "spec", "template"))
	case object.StatefulSet:
		observed := object.Int(owner, "status", "observedGeneration") >= object.Int(owner, "metadata", "generation")
		return observed && object.Label(child, "controller-revision-hash") == object.String(owner, "status", "updateRevision")
	case object.DaemonSet:
		return object.Label(child, "pod-template-generation") == object.Annotation(owner, object.DaemonSetRevision)
	}
	return true
}

// Refine takes the verdict on an object that is waiting further: it fails if a container
// keeps crashing or its image is missing or forbidden, and otherwise names any trouble.
func (j *Judge) Refine(v Verdict, o object.Object, pods []object.Object, now time.Time) Verdict {
	if j.rule.IgnoreChildren {
		return v
	}
	allowed := int64(defaultFailures)
	if j.rule.FailuresPerReplica != nil {
		allowed = int64(*j.rule.FailuresPerReplica)
	}
	// A Job has a limit of its own for its crashes.
	countsCrashes := object.KindOf(o) != object.Job || j.rule.FailuresPerReplica != nil
	pulls := map[string]pull{}
	for _, pod := range pods {
		for _, c := range Containers(pod) {
			id := object.UID(pod) + "/" + c.Name
			failures := c.failures - j.failedBefore(id, pod, c)
			// One that is running again may be about to make it.
			down := c.failures > c.Restarts && !c.ready
			switch {
			case c.waiting == "InvalidImageName" || c.waiting == "ErrImageNeverPull":
				return verdict(Failed, "%s", c.describe(pod))
			case c.waiting == "ErrImagePull" || c.waiting == "ImagePullBackOff":
				p := j.pulls[id].after(c, now)
				pulls[id] = p
				// A limit that the user has set also holds for a cause that is not known.
				if !p.hopeless && (p.routine || j.rule.FailuresPerReplica == nil) {
					continue
				}
				// The image, or the secret to pull it with, may be moments away.
				left := p.since.Add(time.Duration(allowed) * pullInterval).Sub(now)
				if left <= 0 {
					c.message = p.message
					return verdict(Failed, "%s", c.describe(pod))
				}
				v.Recheck = min(left, cmp.Or(v.Recheck, left))
			case countsCrashes && down && failures > allowed:
				return verdict(Failed, "%s", c.describe(pod))
			}
		}
	}
	j.pulls = pulls
	j.refined = true
	v.Reason += troubleAmong(pods)
	return v
}

// failedBefore returns how many of a container's failures came before the wait.
func (j *Judge) failedBefore(id string, pod object.Object, c Container) int64 {
	if _, seen := j.past[id]; seen {
		return j.past[id]
	}
	older := !j.refined
	if !j.Written.IsZero() {
		older = object.Time(pod, "metadata", "creationTimestamp").Before(j.Written)
	}
	j.past[id] = 0
	if older {
		j.past[id] = c.failures
	}
	return j.past[id]
}
