// Package s3bucket keeps segment logs under one prefix of an S3 bucket.
//
// The objects of a stack are under PREFIX/stacks/STACK/, with "~" for each "/" of
// its name. Each is created with "If-None-Match: *". The one named "lease" holds a
// [segmentlog.Lease] in JSON, and is replaced with "If-Match".
package s3bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/reckon/reckon/internal/segmentlog"
)

// defaultRegion is the one that the AWS CLI uses for S3 when none is set.
const defaultRegion = "us-east-1"

// Prefix is the part of a bucket that holds stacks. It is safe for concurrent use.
type Prefix struct {
	client *s3.Client
	bucket string
	// root is the start of every key. It ends with a slash.
	root string
	// hasWritten says that there have been credentials that work.
	hasWritten atomic.Bool
}

// Open returns a prefix of a bucket, which may be empty. The credentials, region
// and endpoint are those that the AWS CLI would use. It sends nothing yet.
func Open(ctx context.Context, bucket, prefix string) (*Prefix, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, defaultRegion)
		// Only AWS is sure to have a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		// The log repeats requests itself, since it has to know when a write may have
		// been sent twice.
		o.Retryer = aws.NopRetryer{}
	})
	return &Prefix{client: client, bucket: bucket, root: strings.TrimPrefix(prefix+"/stacks/", "/")}, nil
}

// Endpoint returns the address of the store, which is empty for AWS itself.
func (p *Prefix) Endpoint() string { return aws.ToString(p.client.Options().BaseEndpoint) }

// Bucket returns the part of the prefix that holds a stack.
func (p *Prefix) Bucket(stack string) segmentlog.Bucket {
	return &bucket{prefix: p, folder: p.root + strings.ReplaceAll(stack, "/", "~") + "/"}
}

// Stacks returns the names of the stacks that have anything stored.
func (p *Prefix) Stacks(ctx context.Context) ([]string, error) {
	var names []string
	err := p.list(ctx, p.root, func(page *s3.ListObjectsV2Output) {
		for _, folder := range page.CommonPrefixes {
			name := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), p.root), "/")
			names = append(names, strings.ReplaceAll(name, "~", "/"))
		}
	})
	return names, err
}

// list visits each page of what lies directly in a folder.
func (p *Prefix) list(ctx context.Context, folder string, visit func(*s3.ListObjectsV2Output)) error {
	pages := s3.NewListObjectsV2Paginator(p.client, &s3.ListObjectsV2Input{Bucket: &p.bucket, Prefix: &folder, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return p.explain("list "+p.url(folder), err)
		}
		visit(page)
	}
	return nil
}

func (p *Prefix) url(key string) string { return "s3://" + p.bucket + "/" + key }

// reply is what the store answered to a request that failed.
type reply struct {
	// status is zero if there was no answer.
	status        int
	code, message string
	header        http.Header
}

func replyTo(err error) reply {
	var r reply
	// An error from the service that hands out credentials is not the store's answer.
	if isAboutCredentials(err) {
		return r
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		r.status = response.HTTPStatusCode()
		r.header = response.Response.Header
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		r.code = refusal.ErrorCode()
		r.message = refusal.ErrorMessage()
	}
	return r
}

// isAboutCredentials reports whether a request was never sent, for want of them. The
// SDK has no type for that error.
func isAboutCredentials(err error) bool {
	return err != nil && strings.Contains(err.Error(), "get identity: ")
}

// explain sorts the failure of a request as a bucket must, and adds the way out.
func (p *Prefix) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	// In the middle of a run, one failure to renew the credentials is like any outage.
	if isAboutCredentials(err) && !p.hasWritten.Load() {
		return fmt.Errorf("%s: no AWS credentials can be had (%w); set them as for the AWS CLI, or log in again", doing, err)
	}
	r := replyTo(err)
	if r.status < http.StatusMultipleChoices {
		return &segmentlog.TransientError{Err: fmt.Errorf("%s: %w", doing, err)}
	}
	refusal := fmt.Errorf("%s: the store answers %d %s: %q", doing, r.status, r.code, r.message)
	region := r.header.Get("X-Amz-Bucket-Region")
	isElsewhere := r.status == http.StatusMovedPermanently || r.code == "AuthorizationHeaderMalformed"
	isFull := r.status == http.StatusInsufficientStorage || strings.Contains(r.code, "Quota")
	isBusy := r.status == http.StatusTooManyRequests || r.code == "RequestTimeout" || r.code == "ConditionalRequestConflict"
	switch {
	case r.code == "NoSuchBucket":
		return fmt.Errorf("%s: there is no bucket %s; make it, or name one that exists", doing, p.bucket)
	case isElsewhere && region != "":
		return fmt.Errorf("%s: the bucket is in the region %q; set AWS_REGION to that", doing, region)
	case isFull:
		return fmt.Errorf("%w; raise the quota or free some of it, and run the same command", refusal)
	case r.status == http.StatusNotImplemented:
		return fmt.Errorf("%w; a state needs a store with conditional writes (If-None-Match and If-Match)", refusal)
	case isBusy, r.status >= http.StatusInternalServerError:
		return &segmentlog.TransientError{Err: refusal, Answered: true}
	}
	switch r.code {
	case "AccessDenied":
		return fmt.Errorf("%w; a run needs s3:ListBucket on the bucket, and s3:GetObject, s3:PutObject and s3:DeleteObject under %s", refusal, p.url(p.root))
	case "ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired", "InvalidAccessKeyId", "SignatureDoesNotMatch":
		return fmt.Errorf("%w; the AWS credentials are wrong or have expired, so renew them and run the same command", refusal)
	}
	return refusal
}
