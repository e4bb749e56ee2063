package kubebucket

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/segmentlog"
)

// One key serves all the stacks of a namespace, since whoever can read one Secret
// there can read them all.
const (
	keySecret                   = "reckon-key"
	keyType   corev1.SecretType = "reckon/key"
	keyField                    = "key.txt"
)

// DescribeKey says where the namespace keeps its key.
func (n *Namespace) DescribeKey() string { return fmt.Sprintf("the Secret %s/%s", n.name, keySecret) }

// GetKey returns the text of the namespace's key, or [segmentlog.ErrNotFound].
func (n *Namespace) GetKey(ctx context.Context) ([]byte, error) {
	secret, err := n.getSecret(ctx, keySecret)
	if err != nil {
		return nil, err
	}
	return secret.Data[keyField], nil
}

// CreateKey stores the text of the namespace's key, or returns [segmentlog.ErrExists].
func (n *Namespace) CreateKey(ctx context.Context, text []byte) error {
	_, err := n.createSecret(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: keySecret},
		Type:       keyType,
		Immutable:  new(true),
		Data:       map[string][]byte{keyField: text},
	})
	return err
}

func (n *Namespace) createSecret(ctx context.Context, secret *corev1.Secret) (uid string, err error) {
	var stored corev1.Secret
	err = send(ctx, n.core.Post().Namespace(n.name).Resource("secrets").Body(secret), &stored)
	if apierrors.IsAlreadyExists(err) {
		return "", segmentlog.ErrExists
	}
	return string(stored.UID), n.explain(fmt.Sprintf("create the Secret %s/%s", n.name, secret.Name), err)
}

func (n *Namespace) getSecret(ctx context.Context, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	err := send(ctx, n.core.Get().Namespace(n.name).Resource("secrets").Name(name), &secret)
	if apierrors.IsNotFound(err) {
		return nil, segmentlog.ErrNotFound
	}
	return &secret, n.explain(fmt.Sprintf("read the Secret %s/%s", n.name, name), err)
}
