package kubebucket

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/internal/statemark"
)

const segmentType corev1.SecretType = "reckon/segment"

const (
	dataKey = "segment"
	// sizeAnnotation lets a listing of metadata tell how large a stack is.
	sizeAnnotation = "reckon/size"
	// leaseAnnotation holds a segmentlog.Lease in JSON. Its writer and term are read
	// from the Lease's own fields.
	leaseAnnotation = "reckon/lease"
	// maxSize is a little under the 1 MiB that a Secret may hold.
	maxSize = 1_000_000
)

// bucket implements [segmentlog.Bucket]. An object's version is its Secret's UID.
type bucket struct {
	namespace *Namespace
	stack, id string
}

func (b *bucket) MaxSize() int { return maxSize }

func (b *bucket) leaseName() string { return "reckon." + b.id }

func (b *bucket) secretName(name string) string { return b.leaseName() + "." + name }

func (b *bucket) Describe(name string) string {
	if name == segmentlog.LeaseName {
		return fmt.Sprintf("the Lease %s/%s", b.namespace.name, b.leaseName())
	}
	return fmt.Sprintf("the Secret %s/%s", b.namespace.name, b.secretName(name))
}

func (b *bucket) objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{statemark.JournalLabel: b.id},
		Annotations: map[string]string{stackAnnotation: b.stack},
	}
}

func (b *bucket) Create(ctx context.Context, name string, data []byte) (string, error) {
	secret := &corev1.Secret{
		ObjectMeta: b.objectMeta(b.secretName(name)),
		Type:       segmentType,
		Immutable:  new(true),
		Data:       map[string][]byte{dataKey: data},
	}
	secret.Annotations[sizeAnnotation] = strconv.Itoa(len(data))
	return b.namespace.createSecret(ctx, secret)
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, string, error) {
	secret, err := b.namespace.getSecret(ctx, b.secretName(name))
	if err != nil {
		return nil, "", err
	}
	return secret.Data[dataKey], string(secret.UID), nil
}

func (b *bucket) List(ctx context.Context) ([]segmentlog.Object, error) {
	secrets, err := b.namespace.listSecrets(ctx, statemark.JournalLabel+"="+b.id)
	var objects []segmentlog.Object
	for _, secret := range secrets {
		name, isOurs := strings.CutPrefix(secret.Name, b.secretName(""))
		if isOurs {
			size, _ := strconv.ParseInt(secret.Annotations[sizeAnnotation], 10, 64)
			objects = append(objects, segmentlog.Object{Name: name, Version: string(secret.UID), Size: size})
		}
	}
	return objects, err
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	n := b.namespace
	err := send(ctx, n.core.Delete().Namespace(n.name).Resource("secrets").Name(b.secretName(name)), nil)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return n.explain("delete "+b.Describe(name), err)
}

func (b *bucket) GetLease(ctx context.Context) (segmentlog.StoredLease, error) {
	n := b.namespace
	var lease coordinationv1.Lease
	var serverTime time.Time
	ctx = context.WithValue(ctx, dateKey{}, &serverTime)
	err := send(ctx, n.leases.Get().Namespace(n.name).Resource("leases").Name(b.leaseName()), &lease)
	if apierrors.IsNotFound(err) {
		return segmentlog.StoredLease{}, nil
	}
	if err != nil {
		return segmentlog.StoredLease{}, n.explain("read "+b.Describe(segmentlog.LeaseName), err)
	}
	stored := segmentlog.StoredLease{Version: lease.ResourceVersion}
	_ = json.Unmarshal([]byte(lease.Annotations[leaseAnnotation]), &stored.Lease) // Without it the holder is unnamed.
	stored.Writer = ptr.Deref(lease.Spec.HolderIdentity, "")
	stored.Seconds = ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)
	if !serverTime.IsZero() {
		stored.Age = serverTime.Sub(lastWritten(&lease))
	}
	return stored, nil
}

// lastWritten returns when the server last stored an object, by its own clock. A
// Lease's renewTime is by the clock of its holder.
func lastWritten(object metav1.Object) time.Time {
	latest := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}

func (b *bucket) PutLease(ctx context.Context, content segmentlog.Lease, replaces string) (string, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return "", err
	}
	lease := &coordinationv1.Lease{ObjectMeta: b.objectMeta(b.leaseName())}
	lease.ResourceVersion = replaces
	lease.Annotations[leaseAnnotation] = string(text)
	if content.Writer != "" {
		lease.Spec = coordinationv1.LeaseSpec{
			HolderIdentity:       &content.Writer,
			LeaseDurationSeconds: &content.Seconds,
			RenewTime:            new(metav1.NowMicro()),
		}
	}
	n := b.namespace
	request := n.leases.Post()
	if replaces != "" {
		request = n.leases.Put().Name(lease.Name)
	}
	request = request.Namespace(n.name).Resource("leases").Body(lease)
	var stored coordinationv1.Lease
	err = send(ctx, request, &stored)
	// The lease is the first thing that a writer stores, so this is where a missing
	// namespace shows.
	if replaces == "" && apierrors.IsNotFound(err) {
		if err := n.make(ctx); err != nil {
			return "", err
		}
		err = send(ctx, request, &stored)
	}
	wasRemoved := replaces != "" && apierrors.IsNotFound(err)
	if wasRemoved || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
		return "", segmentlog.ErrExists
	}
	return stored.ResourceVersion, n.explain("write "+b.Describe(segmentlog.LeaseName), err)
}
