package testcluster_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/reckon/reckon/internal/rigs/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

var (
	create = metav1.CreateOptions{}
	get    = metav1.GetOptions{}
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func podSpec(image string, restart corev1.RestartPolicy) corev1.PodSpec {
	return corev1.PodSpec{RestartPolicy: restart, Containers: []corev1.Container{{Name: "main", Image: image}}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil }); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func TestRealControllersDriveRolloutsAndJobs(t *testing.T) {
	c, ctx := testcluster.Shared(t), t.Context()
	namespace := c.Namespace(t)
	deployments, jobs := c.Client.AppsV1().Deployments(namespace), c.Client.BatchV1().Jobs(namespace)
	labels := map[string]string{"app": "web"}
	must(deployments.Create(ctx, &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("web:slow", "")},
	}}, create))
	for _, tag := range []string{"1", "fail"} {
		must(jobs.Create(ctx, &batchv1.Job{ObjectMeta: named("job-" + tag), Spec: batchv1.JobSpec{
			BackoffLimit: new(int32),
			Template:     corev1.PodTemplateSpec{Spec: podSpec("job:"+tag, corev1.RestartPolicyNever)},
		}}, create))
	}
	eventually(t, "web is available", func() bool { return must(deployments.Get(ctx, "web", get)).Status.AvailableReplicas == 1 })
	eventually(t, "one job succeeds", func() bool { return must(jobs.Get(ctx, "job-1", get)).Status.Succeeded == 1 })
	eventually(t, "the other fails", func() bool { return must(jobs.Get(ctx, "job-fail", get)).Status.Failed == 1 })
}

func TestPodCrashesHasALogAndCanBeDeleted(t *testing.T) {
	c, ctx := testcluster.Shared(t), t.Context()
	pods := c.Client.CoreV1().Pods(c.Namespace(t))
	pod := &corev1.Pod{ObjectMeta: named("web"), Spec: podSpec("web:crash", "")}
	pod.Annotations = map[string]string{testcluster.LogAnnotation: "no database"}
	must(pods.Create(ctx, pod, create))
	eventually(t, "the Pod crashes", func() bool {
		statuses := must(pods.Get(ctx, "web", get)).Status.ContainerStatuses
		return len(statuses) == 1 && statuses[0].State.Waiting.Reason == "CrashLoopBackOff"
	})
	if log := string(must(pods.GetLogs("web", &corev1.PodLogOptions{}).DoRaw(ctx))); log != "no database\n" {
		t.Errorf("log = %q", log)
	}
	if err := pods.Delete(ctx, "web", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the Pod is gone", func() bool {
		_, err := pods.Get(ctx, "web", get)
		return apierrors.IsNotFound(err)
	})
}

func TestBalancerGetsAnAddressAndClaimAVolume(t *testing.T) {
	c, ctx := testcluster.Shared(t), t.Context()
	namespace := c.Namespace(t)
	services, claims := c.Client.CoreV1().Services(namespace), c.Client.CoreV1().PersistentVolumeClaims(namespace)
	must(services.Create(ctx, &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}},
	}}, create))
	must(claims.Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: named("data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}, create))
	eventually(t, "web has an address", func() bool { return len(must(services.Get(ctx, "web", get)).Status.LoadBalancer.Ingress) == 1 })
	eventually(t, "data is bound", func() bool { return must(claims.Get(ctx, "data", get)).Status.Phase == corev1.ClaimBound })
}

func TestProxyFaultsStrikeBeforeOrAfterTheServerActs(t *testing.T) {
	c, ctx := testcluster.Shared(t), t.Context()
	namespace := c.Namespace(t)
	for name, tc := range map[string]struct {
		fault       testcluster.Fault
		fails, made bool
	}{
		"none":       {testcluster.Fault{}, false, true},
		"after":      {testcluster.Fault{After: func() {}}, false, true},
		"refused":    {testcluster.Fault{Status: http.StatusServiceUnavailable}, true, false},
		"acted":      {testcluster.Fault{Status: http.StatusGatewayTimeout, Acted: true}, true, true},
		"dropped":    {testcluster.Fault{DropReply: true}, true, true},
		"disconnect": {testcluster.Fault{Disconnect: true}, true, true},
	} {
		proxy := c.Proxy(t)
		proxy.Intercept(testcluster.AtWrite(1, tc.fault))
		_, err := kubernetes.NewForConfigOrDie(proxy.Config).CoreV1().ConfigMaps(namespace).
			Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name)}, create)
		_, absent := c.Client.CoreV1().ConfigMaps(namespace).Get(ctx, name, get)
		if (err != nil) != tc.fails || (absent == nil) != tc.made {
			t.Errorf("%s: the client saw %v and the server says %v", name, err, absent)
		}
		if writes := proxy.Writes(); len(writes) != 1 || !strings.HasSuffix(writes[0].Path, "/configmaps") {
			t.Errorf("%s: recorded writes = %v", name, writes)
		}
	}
}
