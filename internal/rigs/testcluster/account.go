package testcluster

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// KubeconfigWith returns the kubeconfig of a new service account that has the given
// rights, by namespace, and no others. It returns once the server honors them.
func (c *Cluster) KubeconfigWith(tb testing.TB, rights map[string][]rbacv1.PolicyRule) string {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	ctx := tb.Context()
	meta := metav1.ObjectMeta{Name: "account-" + strings.ToLower(rand.Text()[:10])}
	accounts := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})
	must(err)
	for namespace, rules := range rights {
		_, err := c.Client.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{})
		must(err)
		_, err = c.Client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: metav1.NamespaceDefault, Name: meta.Name}},
		}, metav1.CreateOptions{})
		must(err)
		must(c.awaitRight(ctx, "system:serviceaccount:default:"+meta.Name, namespace, rules[0]))
	}
	token, err := accounts.CreateToken(ctx, meta.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(err)
	config := rest.CopyConfig(c.Config)
	config.BearerToken = token.Status.Token
	path := filepath.Join(tb.TempDir(), "kubeconfig")
	must(WriteKubeconfig(path, config, ""))
	return path
}

func (c *Cluster) awaitRight(ctx context.Context, user, namespace string, rule rbacv1.PolicyRule) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]},
	}}
	return c.await(ctx, "the rights of "+user, func(ctx context.Context) error {
		answer, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return errors.New("they are not granted yet")
		}
		return err
	})
}
