package store

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/reckon/reckon/internal/rigs/testminio"
	"github.com/reckon/reckon/internal/segmentlog/s3bucket"
	"github.com/reckon/reckon/journal/logtest"
)

var pointAtMinIO sync.Once

// minio returns the shared server, to which the process's AWS settings then lead.
func minio(t *testing.T) *testminio.Server {
	server := testminio.Shared(t)
	pointAtMinIO.Do(func() {
		for _, setting := range server.Env() {
			name, value, _ := strings.Cut(setting, "=")
			must(t, os.Setenv(name, value))
		}
	})
	return server
}

func s3Site(t *testing.T) site {
	server := minio(t)
	bucket := server.Bucket(t)
	expire := func(t *testing.T, stack string) {
		_, err := server.Client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: &bucket, Key: new("team a/stacks/" + stack + "/lease"), Body: strings.NewReader("{}"),
		})
		must(t, err)
	}
	return site{options: Options{State: "s3://" + bucket + "/team a"}, expire: expire}
}

// throughProxy puts a handler between the store and MinIO.
func throughProxy(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	target, err := url.Parse(minio(t).URL)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
}

func answer(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
}

func TestAnS3AddressIsABucketAndAPrefix(t *testing.T) {
	for text, want := range map[string][2]string{"s3://b": {"b", ""}, "S3://b/": {"b", ""}, "s3://b.c/d/e%20f/": {"b.c", "d/e%20f"}} {
		if bucket, prefix, err := parseS3Address(text); [2]string{bucket, prefix} != want || err != nil {
			t.Errorf("%q gave %q, %q, %v", text, bucket, prefix, err)
		}
	}
	for _, text := range []string{"s3://", "s3:///a", "s3://key:secret@b/a", "s3://b/a?region=secret", "s3://b?region=c", "s3://b//a", "s3://b/a/../c"} {
		if _, _, err := parseS3Address(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

// useRights makes the process's credentials a session that a policy limits.
func useRights(t *testing.T, policy string) {
	session, err := sts.NewFromConfig(minio(t).Config()).AssumeRole(t.Context(), &sts.AssumeRoleInput{
		RoleArn: new("arn:aws:iam::000000000000:role/test"), RoleSessionName: new("test"), Policy: &policy,
	})
	must(t, err)
	t.Setenv("AWS_ACCESS_KEY_ID", *session.Credentials.AccessKeyId)
	t.Setenv("AWS_SECRET_ACCESS_KEY", *session.Credentials.SecretAccessKey)
	t.Setenv("AWS_SESSION_TOKEN", *session.Credentials.SessionToken)
}

func TestTheDocumentedPolicySufficesAndEachRightIsMissedBeforeTheFirstEntry(t *testing.T) {
	bucket := minio(t).Bucket(t)
	state := "s3://" + bucket + "/state"
	policy := strings.NewReplacer("BUCKET", bucket, "PREFIX", "state").Replace(documented(t, "json"))
	useRights(t, policy)
	s := machine(t, state)
	w := write(t, s, "a")
	head := run(t, w, shortTail, "").Position()
	must(t, w.Log.Trim(t.Context(), 1))
	must(t, w.Close())
	if at := load(t, read(t, machine(t, state), "a")).Position(); at != head {
		t.Errorf("the stack is at %v, want %v", at, head)
	}
	if names, err := s.List(t.Context()); len(names) != 1 {
		t.Errorf("List = %v, %v", names, err)
	}
	for action, useless := range map[string]string{
		"ListBucket": "GetBucketLocation", "GetObject": "GetObjectTagging", "PutObject": "GetObjectTagging", "DeleteObject": "GetObjectTagging",
	} {
		useRights(t, strings.Replace(policy, action, useless, 1))
		_, err := machine(t, state).Write(t.Context(), strings.ToLower(action), WriteOptions{})
		refused(t, err, "a run needs s3:ListBucket")
	}
}

func TestTheSettingsAreThoseOfTheAWSCLI(t *testing.T) {
	server := minio(t)
	state := "s3://" + server.Bucket(t)
	path := filepath.Join(t.TempDir(), "config")
	profile := fmt.Sprintf("[profile ci]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = %s\n",
		server.URL, testminio.Root.AccessKeyID, testminio.Root.SecretAccessKey)
	must(t, os.WriteFile(path, []byte(profile), 0o600))
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"} {
		t.Setenv(name, "")
	}
	_, err := machine(t, state).Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "no AWS credentials")

	t.Setenv("AWS_CONFIG_FILE", path)
	t.Setenv("AWS_PROFILE", "absent")
	_, err = Open(Options{State: state, CacheDir: t.TempDir()})
	refused(t, err, "absent")

	t.Setenv("AWS_PROFILE", "ci")
	must(t, os.Unsetenv("AWS_ENDPOINT_URL"))
	t.Cleanup(func() { _ = os.Setenv("AWS_ENDPOINT_URL", server.URL) })
	stacks, err := s3bucket.Open(t.Context(), "any", "")
	must(t, err)
	if stacks.Endpoint() != server.URL {
		t.Fatalf("the endpoint is %q, so nothing is sent", stacks.Endpoint())
	}
	run(t, write(t, machine(t, state), "a"), 1, "")
}

func TestAMissingBucketAndAWrongCredentialAreNamed(t *testing.T) {
	state := "s3://" + minio(t).Bucket(t)
	_, err := machine(t, "s3://no-such-bucket/a").Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "there is no bucket no-such-bucket")
	_, err = machine(t, "s3://no-such-bucket/a").List(t.Context())
	refused(t, err, "there is no bucket no-such-bucket")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
	_, err = machine(t, state).Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "wrong or have expired")
}

func TestABucketInAnotherRegionIsNamed(t *testing.T) {
	throughProxy(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		answer(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	_, err := machine(t, "s3://elsewhere").Write(t.Context(), "a", WriteOptions{})
	refused(t, err, `the bucket is in the region "eu-west-1"; set AWS_REGION`)
}

func TestAStoreThatListsOutOfOrderIsRefused(t *testing.T) {
	state := "s3://" + minio(t).Bucket(t)
	throughProxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !r.URL.Query().Has("list-type") {
			next.ServeHTTP(w, r)
			return
		}
		_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>stacks/a/z</Key></Contents><Contents><Key>stacks/a/lease</Key></Contents></ListBucketResult>")
	})
	_, err := machine(t, state).Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "out of order")
}

func TestAStoreThatIgnoresConditionalCreatesIsRefused(t *testing.T) {
	server := minio(t)
	bucket := server.Bucket(t)
	// This store takes each object as MinIO would if it came with no condition.
	throughProxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut {
			next.ServeHTTP(w, r)
			return
		}
		var body bytes.Buffer
		_, _ = body.ReadFrom(r.Body)
		key := strings.TrimPrefix(r.URL.Path, "/"+bucket+"/")
		stored, err := server.Client.PutObject(r.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(body.Bytes())})
		if err != nil {
			t.Error(err)
			return
		}
		w.Header().Set("ETag", *stored.ETag)
	})
	s := machine(t, "s3://"+bucket+"/state")
	_, err := s.Write(t.Context(), "a", WriteOptions{})
	refused(t, err, "s3://"+bucket+"/state cannot hold a state: it ignores conditional creates (If-None-Match)")
	logtest.Expect(t, read(t, s, "a").Log, nil)
}

func TestS3ThatThrottlesLosesRepliesAndLetsACredentialExpireKeepsOneWholeJournal(t *testing.T) {
	state := "s3://" + minio(t).Bucket(t)
	var writes atomic.Int32
	var expired atomic.Bool
	throughProxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		var n int32
		if r.Method != http.MethodGet {
			n = writes.Add(1)
		}
		switch {
		case expired.Load() && !strings.HasSuffix(r.URL.Path, "/lease"):
			answer(w, http.StatusBadRequest, "ExpiredToken")
		case n%4 == 1:
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case n%4 == 3:
			answer(w, http.StatusServiceUnavailable, "SlowDown")
		default:
			next.ServeHTTP(w, r)
		}
	})
	s := machine(t, state)
	all := logtest.Frames(1, 6, 100)
	w := write(t, s, "a")
	for i := range 4 {
		must(t, w.Log.Append(t.Context(), all[i:i+1]))
	}
	expired.Store(true)
	refused(t, w.Log.Append(t.Context(), all[4:]), "wrong or have expired")
	must(t, w.Close())
	expired.Store(false)
	must(t, write(t, s, "a").Log.Append(t.Context(), all[4:]))
	logtest.Expect(t, read(t, s, "a").Log, all)
}

// setQuota uses MinIO's own API. Zero lifts the quota.
func setQuota(t *testing.T, bucket string, size int) {
	body := fmt.Sprintf(`{"quota":%[1]d,"size":%[1]d,"quotatype":"hard"}`, size)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, minio(t).URL+"/minio/admin/v3/set-bucket-quota?bucket="+bucket, strings.NewReader(body))
	must(t, err)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	request.Header.Set("X-Amz-Content-Sha256", digest)
	must(t, v4.NewSigner().SignHTTP(t.Context(), testminio.Root, request, digest, "s3", testminio.Region, time.Now()))
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("setting the quota gave %s", response.Status)
	}
}

func TestAFullBucketStopsARunAndLosesNothing(t *testing.T) {
	t.Parallel()
	bucket := minio(t).Bucket(t)
	s := machine(t, "s3://"+bucket)
	all := logtest.Frames(1, 2, 10_000)
	w := write(t, s, "a")
	must(t, w.Log.Append(t.Context(), all[:1]))
	setQuota(t, bucket, 1000)
	refused(t, w.Log.Append(t.Context(), all[1:]), "raise the quota")
	must(t, w.Close())
	setQuota(t, bucket, 0)
	must(t, write(t, s, "a").Log.Append(t.Context(), all[1:]))
	logtest.Expect(t, read(t, s, "a").Log, all)
}
