package testcluster

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that direct the stand-in. The package comment lists the behaviors.
const (
	// BehaviorAnnotation chooses what becomes of a Pod. Changing it takes effect at once.
	BehaviorAnnotation = "testcluster/behavior"
	// DelayAnnotation is how long a Pod is unready before its behavior shows, such as "5s".
	DelayAnnotation = "testcluster/delay"
	// LogAnnotation is the text of a Pod's log.
	LogAnnotation = "testcluster/log"
)

const (
	behaviorSlow    = "slow"
	behaviorPending = "pending"
	slowDelay       = 2 * time.Second
)

// outcome is what a behavior makes of a Pod and of each of its containers.
type outcome struct {
	phase    corev1.PodPhase
	ready    bool
	waiting  string // the reason, if the containers wait
	message  string
	exitCode int32
	restarts int32
}

var outcomes = map[string]outcome{
	"ready":         {phase: corev1.PodRunning, ready: true},
	"unready":       {phase: corev1.PodRunning},
	"complete":      {phase: corev1.PodSucceeded},
	"fail":          {phase: corev1.PodFailed, exitCode: 1},
	"crash":         {phase: corev1.PodRunning, waiting: "CrashLoopBackOff", message: "back-off restarting failed container", exitCode: 1, restarts: 7},
	"pull-error":    {phase: corev1.PodPending, waiting: "ImagePullBackOff", message: "Back-off pulling image: ErrImagePull: manifest unknown"},
	"throttled":     {phase: corev1.PodPending, waiting: "ErrImagePull", message: "pull QPS exceeded"},
	behaviorPending: {phase: corev1.PodPending, waiting: "ContainerCreating"},
}

// behaviorOf returns what a Pod asks for, and after how long.
func behaviorOf(pod *corev1.Pod) (outcome, time.Duration) {
	name := pod.Annotations[BehaviorAnnotation]
	for _, container := range pod.Spec.Containers {
		tag := container.Image[strings.LastIndex(container.Image, ":")+1:]
		if _, known := outcomes[tag]; name == "" && (known || tag == behaviorSlow) {
			name = tag
		}
	}
	delay, err := time.ParseDuration(pod.Annotations[DelayAnnotation])
	if err != nil && name == behaviorSlow {
		delay = slowDelay
	}
	switch o, known := outcomes[name]; {
	case name == "crash" && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return outcomes["fail"], delay
	case known:
		return o, delay
	case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		return outcomes["ready"], delay
	default:
		return outcomes["complete"], delay
	}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// podStatus returns the status that a Pod has at the given time, and how long
// it is until that changes, or zero. The status holds no time but the Pod's
// creation, so asking again gives an equal one.
func podStatus(pod *corev1.Pod, now time.Time) (corev1.PodStatus, time.Duration) {
	o, delay := behaviorOf(pod)
	since := pod.CreationTimestamp
	left := max(0, since.Add(delay).Sub(now))
	if left > 0 {
		o = outcomes["unready"]
	}
	if pod.DeletionTimestamp != nil { // a kubelet ends a Pod before it lets go of it
		o, left = outcome{phase: corev1.PodFailed, exitCode: 143}, 0
	}

	ready := corev1.ConditionFalse
	if o.ready {
		ready = corev1.ConditionTrue
	}
	status := corev1.PodStatus{
		Phase: o.phase, StartTime: &since, QOSClass: pod.Status.QOSClass,
		HostIP: nodeAddress, HostIPs: []corev1.HostIP{{IP: nodeAddress}},
		PodIP: podAddress, PodIPs: []corev1.PodIP{{IP: podAddress}},
		Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: since},
			{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: since},
			{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: since},
			{Type: corev1.PodReady, Status: ready, LastTransitionTime: since},
		},
	}
	for _, container := range pod.Spec.InitContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, outcomes["complete"].container(container, since))
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, o.container(container, since))
	}
	return status, left
}

func (o outcome) container(container corev1.Container, since metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: o.ready, RestartCount: o.restarts}
	exit := &corev1.ContainerStateTerminated{ExitCode: o.exitCode, Reason: "Completed", StartedAt: since, FinishedAt: since}
	if o.exitCode != 0 {
		exit.Reason = "Error"
	}
	switch {
	case o.waiting != "":
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: o.waiting, Message: o.message}
		if o.restarts > 0 {
			status.LastTerminationState.Terminated = exit
		}
	case o.phase == corev1.PodRunning:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: since}
	default:
		status.State.Terminated = exit
	}
	return status
}
