package testcluster

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// The addresses are from a range reserved for documentation, and are never dialed.
const (
	nodeName        = "stand-in"
	nodeAddress     = "192.0.2.1"
	podAddress      = "192.0.2.2"
	balancerAddress = "192.0.2.3"
	kubeletPort     = 10250
)

// node stands in for the scheduler, the kubelet and a cloud's controllers.
// Each method takes an object one step on, and returns when to look at it
// again if no change of the object will prompt that.
type node struct{ client kubernetes.Interface }

func (c *Cluster) startNode(ctx context.Context) error {
	if _, err := c.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   nodeName,
			Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelHostname: nodeName},
		},
		Status: corev1.NodeStatus{
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeAddress}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
		},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	c.cleanups = append(c.cleanups, func() { cancel(); loops.Wait() })
	n, core := node{c.Client}, c.Client.CoreV1().RESTClient()
	loops.Go(func() { control(ctx, core, "pods", &corev1.Pod{}, n.pod) })
	loops.Go(func() { control(ctx, core, "services", &corev1.Service{}, n.service) })
	loops.Go(func() { control(ctx, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, n.claim) })
	loops.Go(func() {
		control(ctx, c.Client.NetworkingV1().RESTClient(), "ingresses", &networkingv1.Ingress{}, n.ingress)
	})
	return nil
}

// control calls step with a copy of each object that changes, until ctx ends. A failed step is tried again.
func control[T runtime.Object](ctx context.Context, client rest.Interface, resource string, kind T,
	step func(context.Context, T) (time.Duration, error),
) {
	queue := workqueue.NewTypedDelayingQueue[string]()
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	go informer.RunWithContext(ctx)

	for key, done := queue.Get(); !done; key, done = queue.Get() {
		if object, exists, _ := store.GetByKey(key); exists {
			again, err := step(ctx, object.(T).DeepCopyObject().(T))
			if err != nil {
				again = 200 * time.Millisecond
			}
			if again > 0 {
				queue.AddAfter(key, again)
			}
		}
		queue.Done(key)
	}
}

func (n node) pod(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case finished(pod) && pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds > 0:
		return 0, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case finished(pod):
		return 0, nil
	case pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil:
		return 0, pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}, metav1.CreateOptions{})
	}
	status, again := podStatus(pod, time.Now())
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return again, nil
	}
	pod.Status = status
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return again, err
}

func (n node) service(ctx context.Context, service *corev1.Service) (time.Duration, error) {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 || heldBack(service) {
		return 0, nil
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: balancerAddress}}
	_, err := n.client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return 0, err
}

func (n node) ingress(ctx context.Context, ingress *networkingv1.Ingress) (time.Duration, error) {
	if len(ingress.Status.LoadBalancer.Ingress) > 0 || heldBack(ingress) {
		return 0, nil
	}
	ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: balancerAddress}}
	_, err := n.client.NetworkingV1().Ingresses(ingress.Namespace).UpdateStatus(ctx, ingress, metav1.UpdateOptions{})
	return 0, err
}

// claim makes a volume for a claim. The real controller binds the two.
func (n node) claim(ctx context.Context, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	if claim.Spec.StorageClassName != nil || claim.Spec.VolumeName != "" || heldBack(claim) {
		return 0, nil
	}
	name := "volume-" + string(claim.UID)
	_, err := n.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: nodeName, VolumeHandle: name}},
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return 0, nil
	}
	return 0, err
}

func heldBack(object metav1.Object) bool {
	return object.GetAnnotations()[BehaviorAnnotation] == behaviorPending
}
