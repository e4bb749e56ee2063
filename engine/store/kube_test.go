package store

import (
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/segmentlog/kubebucket"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

// documented returns the first block of a language in docs/state.md.
func documented(t *testing.T, language string) string {
	page, err := os.ReadFile("../../docs/state.md")
	must(t, err)
	return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
}

func documentedRole(t *testing.T) []rbacv1.PolicyRule {
	var role rbacv1.Role
	must(t, yaml.UnmarshalStrict([]byte(documented(t, "yaml")), &role))
	return role.Rules
}

func kubeSiteWith(t *testing.T, namespace string, rules []rbacv1.PolicyRule) site {
	cluster := testcluster.Shared(t)
	kubeconfig := cluster.KubeconfigWith(t, map[string][]rbacv1.PolicyRule{namespace: rules})
	expire := func(t *testing.T, stack string) {
		_, err := cluster.Client.CoordinationV1().Leases(namespace).Patch(t.Context(), "reckon."+kubebucket.ID(stack),
			types.MergePatchType, []byte(`{"spec":{"holderIdentity":null}}`), metav1.PatchOptions{})
		must(t, err)
	}
	return site{options: Options{State: "kube://" + namespace, Kubeconfig: kubeconfig}, expire: expire}
}

// kubeSite has exactly the rights that the manual lists.
func kubeSite(t *testing.T) site {
	return kubeSiteWith(t, testcluster.Shared(t).Namespace(t), documentedRole(t))
}

func secretsIn(t *testing.T, namespace string) []corev1.Secret {
	list, err := testcluster.Shared(t).Client.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return list.Items
}

func TestAKubeAddressIsANamespaceAndPerhapsAContext(t *testing.T) {
	for text, want := range map[string]kubeAddress{
		"kube://ci":   {namespace: "ci"},
		" KUBE://ci/": {namespace: "ci"}, //nolint:gocritic // the space is what is tested
		"kube://ci?context=arn:aws:eks:eu-west-1:1:cluster/a+b": {namespace: "ci", context: "arn:aws:eks:eu-west-1:1:cluster/a+b"},
		"kube://ci/?context=a%20b":                              {namespace: "ci", context: "a b"},
	} {
		if got, err := parseKubeAddress(text); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"kube://", "kube://CI", "kube://a/b", "kube://a.b", "kube://u:p@a", "kube://a?ctx=b", "kube://a?context=", "kube://a?context=b&c=d"} {
		_, err := Open(Options{State: text, Kubeconfig: filepath.Join(t.TempDir(), "none")})
		refused(t, err, "write kube://NAMESPACE")
	}
}

func TestEachDocumentedRightIsMissedBeforeTheFirstEntry(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	for i, rule := range documentedRole(t) {
		for _, verb := range rule.Verbs {
			if verb == "list" && rule.Resources[0] == "leases" {
				continue // That one is for listing the stacks, which a run does not do.
			}
			rules := documentedRole(t)
			rules[i].Verbs = slices.DeleteFunc(rules[i].Verbs, func(v string) bool { return v == verb })
			_, err := kubeSiteWith(t, namespace, rules).machine(t).Write(t.Context(), verb+"-"+rule.Resources[0], WriteOptions{})
			refused(t, err, "cannot "+verb+` resource "`+rule.Resources[0])
			refused(t, err, "a run needs")
		}
	}
}

func TestAReaderOfAClusterNeedsOnlyToGetAndList(t *testing.T) {
	t.Parallel()
	namespace := testcluster.Shared(t).Namespace(t)
	head := run(t, write(t, kubeSiteWith(t, namespace, documentedRole(t)).machine(t), "a"), shortTail, "").Position()
	rules := documentedRole(t)
	for i := range rules {
		rules[i].Verbs = slices.DeleteFunc(rules[i].Verbs, func(v string) bool { return v != "get" && v != "list" })
	}
	reader := kubeSiteWith(t, namespace, rules).machine(t)
	if at := load(t, read(t, reader, "a")).Position(); at != head {
		t.Errorf("the reader is at %v, want %v", at, head)
	}
	if holder, err := reader.Holder(t.Context(), "a"); holder == nil {
		t.Errorf("Holder = %v", err)
	}
}

func TestAMissingNamespaceIsMadeByTheFirstWriterWhoMay(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	name := "new-" + strings.ToLower(rand.Text()[:8])
	proxy := cluster.Proxy(t)
	s := site{options: Options{State: "kube://" + name, Kubeconfig: proxy.Kubeconfig}}.machine(t)
	logtest.Expect(t, read(t, s, "a").Log, nil)
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("a reader sent %v", writes)
	}
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if r.Path == "/api/v1/namespaces" {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{}
	})
	_, err := s.Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "namespace "+name+" does not exist, and cannot be made")
	proxy.Intercept(nil)
	run(t, write(t, s, "a"), 1, "")
}

func TestACredentialThatTheClusterRefusesIsNamed(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(testcluster.Shared(t).Config)
	config.BearerToken = "has-expired"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, testcluster.WriteKubeconfig(path, config, ""))
	_, err := site{options: Options{State: "kube://default", Kubeconfig: path}}.machine(t).Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "may have expired; log in again")
}

func TestTheContextOfTheURLComesFirst(t *testing.T) {
	t.Parallel()
	kubeconfig := testcluster.Shared(t).Kubeconfig
	_, err := Open(Options{State: "kube://default", Kubeconfig: kubeconfig, Context: "other"})
	refused(t, err, `no context "other"`)
	s := site{options: Options{State: "kube://default?context=test", Kubeconfig: kubeconfig, Context: "other"}}.machine(t)
	logtest.Expect(t, read(t, s, "a").Log, nil)
}

func TestAFullQuotaStopsARunAndLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	quotas := cluster.Client.CoreV1().ResourceQuotas(namespace)
	limit := corev1.ResourceList{"secrets": resource.MustParse("4")}
	quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "few"}, Spec: corev1.ResourceQuotaSpec{Hard: limit}}, metav1.CreateOptions{})
	must(t, err)
	for quota.Status.Used == nil {
		must(t, pause.For(t.Context(), 50*time.Millisecond))
		quota, err = quotas.Get(t.Context(), "few", metav1.GetOptions{})
		must(t, err)
	}
	s := kubeSiteWith(t, namespace, documentedRole(t)).machine(t)
	all := logtest.Frames(1, 30, 10)
	w := write(t, s, "a")
	stored := 0
	for err == nil {
		err = w.Log.Append(t.Context(), all[stored:stored+1])
		if err == nil {
			stored++
		}
	}
	refused(t, err, "exceeded quota")
	refused(t, err, "raise the quota")
	must(t, w.Close())
	logtest.Expect(t, read(t, s, "a").Log, all[:stored])

	must(t, quotas.Delete(t.Context(), "few", metav1.DeleteOptions{}))
	for err != nil && strings.Contains(err.Error(), "quota") { // The server takes a moment to forget it.
		w, err = s.Write(t.Context(), "a", WriteOptions{})
		if err == nil {
			err = errors.Join(w.Log.Append(t.Context(), all[stored:]), w.Close())
		}
	}
	must(t, err)
	logtest.Expect(t, read(t, s, "a").Log, all)
}

func TestAClusterThatThrottlesAndLosesRepliesKeepsOneWholeJournal(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	proxy := cluster.Proxy(t)
	faults := []testcluster.Fault{{DropReply: true}, {Status: http.StatusTooManyRequests}, {Status: http.StatusGatewayTimeout, Acted: true}}
	var writes atomic.Int32
	proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if !r.IsWrite() {
			return testcluster.Fault{}
		}
		n := int(writes.Add(1))
		if n%2 == 0 {
			return testcluster.Fault{}
		}
		return faults[n/2%len(faults)]
	})
	s := site{options: Options{State: "kube://" + namespace, Kubeconfig: proxy.Kubeconfig}}.machine(t)
	all := logtest.Frames(1, 6, 100)
	w := write(t, s, "a")
	for i := range all {
		must(t, w.Log.Append(t.Context(), all[i:i+1]))
	}
	must(t, w.Close())
	logtest.Expect(t, read(t, s, "a").Log, all)
	if left := secretsIn(t, namespace); len(left) != 1 || left[0].Type != "reckon/segment" || !*left[0].Immutable {
		t.Errorf("%d Secrets are left, want one immutable pack", len(left))
	}
	for _, r := range proxy.Requests() {
		isList := r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/secrets")
		if isList && !r.Query.Has("labelSelector") {
			t.Errorf("%s lists what is not the stack's", r)
		}
	}
}

func TestADeletedSecretIsNamed(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	place := kubeSiteWith(t, namespace, documentedRole(t))
	w := write(t, place.machine(t), "shop/v1.0")
	run(t, w, 1, "")
	must(t, w.Close())
	name := secretsIn(t, namespace)[0].Name
	must(t, cluster.Client.CoreV1().Secrets(namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
	_, err := place.machine(t).Write(t.Context(), "shop/v1.0", WriteOptions{})
	refused(t, err, "the Secret "+namespace+"/"+name+" is missing")
}

func TestAStackThatLostItsOnlySecretIsStillListed(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	s := kubeSiteWith(t, namespace, documentedRole(t)).machine(t)
	lost := write(t, s, "lost")
	run(t, lost, 1, "")
	must(t, lost.Close())
	for _, secret := range secretsIn(t, namespace) {
		must(t, cluster.Client.CoreV1().Secrets(namespace).Delete(t.Context(), secret.Name, metav1.DeleteOptions{}))
	}
	must(t, write(t, s, "never-ran").Close())
	run(t, write(t, s, "whole"), 1, "")
	names, err := s.List(t.Context())
	if err != nil || !slices.Equal(names, []string{"lost", "whole"}) {
		t.Errorf("the stacks are %v, %v", names, err)
	}

	secretsOnly := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "list"}}}
	names, err = kubeSiteWith(t, namespace, secretsOnly).machine(t).List(t.Context())
	if err != nil || !slices.Equal(names, []string{"whole"}) {
		t.Errorf("without the right to list Leases, the stacks are %v, %v", names, err)
	}
}

func TestALargeHistoryIsWarnedOf(t *testing.T) {
	t.Parallel()
	place := kubeSite(t)
	var warnings []error
	place.options.Warn = func(err error) { warnings = append(warnings, err) }
	s := place.machine(t)
	s.backend.(*kubeBackend).largeHistory = 1 << 20
	all := logtest.Frames(1, 3, 600<<10)
	for i := range all {
		w := write(t, s, "a")
		large, _ := errors.AsType[*LargeHistoryError](errors.Join(warnings...))
		if warned := large != nil; warned != (i == 2) {
			t.Fatalf("with %d entries, the warnings are %v", i, warnings)
		}
		must(t, errors.Join(w.Log.Append(t.Context(), all[i:i+1]), w.Close()))
	}
}

func TestAClusterKeepsOneKeyForWhoeverNamesNone(t *testing.T) {
	place := kubeSite(t)
	useKeyFile(t, "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	identity := func(stack *Stack) string {
		t.Helper()
		key, _, err := stack.Identity(t.Context())
		must(t, err)
		if key == nil {
			return ""
		}
		return key.Recipient().String()
	}
	// The user has a key of their own, which other runners lack.
	path, err := KeyFile()
	must(t, err)
	own, err := NewKey(path)
	must(t, err)
	s := place.machine(t)
	if key := identity(read(t, s, "a")); key != "" {
		t.Errorf("the reader of a new stack got the key %s", key)
	}

	stacks := []*Stack{write(t, s, "a"), write(t, s, "b"), write(t, s, "c")}
	keys := make([]*age.X25519Identity, len(stacks))
	var made atomic.Int32
	var racing sync.WaitGroup
	for i, stack := range stacks {
		racing.Go(func() {
			key, where, err := stack.Identity(t.Context())
			if err != nil {
				t.Error(err)
			}
			if strings.HasSuffix(where, "/reckon-key") {
				made.Add(1)
			}
			keys[i] = key
		})
	}
	racing.Wait()
	kept := identity(read(t, place.machine(t), "a"))
	for _, key := range keys {
		if key.Recipient().String() != kept || key.String() == own.String() || made.Load() != 1 {
			t.Fatalf("%d keys were made, and a stack got %s in place of %s", made.Load(), key.Recipient(), kept)
		}
	}

	// A stack that is sealed for the user's key alone is opened with that.
	sealed := journal.RunStarted{Command: journal.ApplyRun, Keys: &journal.Keys{Recipients: []string{own.Recipient().String()}, Wrapped: []byte("ring")}}
	frame, err := journal.Encode(journal.Entry{Journal: "j", Seq: 1, Run: 1, Payload: sealed})
	must(t, err)
	must(t, stacks[1].Log.Append(t.Context(), []journal.Frame{frame}))
	if key := identity(stacks[1]); key != own.Recipient().String() {
		t.Errorf("a stack of the user's got the key %s", key)
	}

	t.Setenv("RECKON_KEY", own.String())
	if key := identity(stacks[0]); key != own.Recipient().String() {
		t.Errorf("with RECKON_KEY set, the key is %s", key)
	}

	t.Setenv("RECKON_KEY", "")
	must(t, os.Remove(path))
	namespace, _ := s.Namespace()
	must(t, testcluster.Shared(t).Client.CoreV1().Secrets(namespace).Delete(t.Context(), "reckon-key", metav1.DeleteOptions{}))
	_, _, err = stacks[1].Identity(t.Context())
	refused(t, err, "nor does the Secret "+namespace+"/reckon-key")
}
