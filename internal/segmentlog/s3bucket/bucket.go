package s3bucket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reckon/reckon/internal/segmentlog"
)

// maxSize is far below S3's limit. It keeps one request short on a slow link.
const maxSize = 4 << 20

// bucket implements [segmentlog.Bucket]. An object's version is its ETag.
type bucket struct {
	prefix *Prefix
	folder string
}

func (b *bucket) MaxSize() int { return maxSize }

func (b *bucket) Describe(name string) string { return b.prefix.url(b.folder + name) }

// versionOf drops the quotes, which some stores leave out of a listing.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (b *bucket) Create(ctx context.Context, name string, data []byte) (string, error) {
	return b.put(ctx, name, data, "")
}

// put stores an object in place of the given version, or of none.
func (b *bucket) put(ctx context.Context, name string, data []byte, replaces string) (string, error) {
	input := &s3.PutObjectInput{Bucket: &b.prefix.bucket, Key: new(b.folder + name), Body: bytes.NewReader(data)}
	if replaces == "" {
		input.IfNoneMatch = new("*")
	} else {
		input.IfMatch = new(`"` + replaces + `"`)
	}
	output, err := b.prefix.client.PutObject(ctx, input)
	r := replyTo(err)
	if r.status == http.StatusPreconditionFailed || r.code == "NoSuchKey" {
		return "", segmentlog.ErrExists
	}
	if err != nil {
		return "", b.prefix.explain("write "+b.Describe(name), err)
	}
	b.prefix.hasWritten.Store(true)
	return versionOf(output.ETag), nil
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, string, error) {
	data, output, err := b.get(ctx, name)
	if err != nil {
		return nil, "", err
	}
	return data, versionOf(output.ETag), nil
}

func (b *bucket) get(ctx context.Context, name string) ([]byte, *s3.GetObjectOutput, error) {
	output, err := b.prefix.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.prefix.bucket, Key: new(b.folder + name)})
	if replyTo(err).code == "NoSuchKey" {
		return nil, nil, segmentlog.ErrNotFound
	}
	if err != nil {
		return nil, nil, b.prefix.explain("read "+b.Describe(name), err)
	}
	defer output.Body.Close()
	// Nothing of ours is larger, so one that is cut off here fails its own check.
	data, err := io.ReadAll(io.LimitReader(output.Body, maxSize+1))
	return data, output, b.prefix.explain("read "+b.Describe(name), err)
}

func (b *bucket) List(ctx context.Context) ([]segmentlog.Object, error) {
	var objects []segmentlog.Object
	err := b.prefix.list(ctx, b.folder, func(page *s3.ListObjectsV2Output) {
		for _, item := range page.Contents {
			name := strings.TrimPrefix(aws.ToString(item.Key), b.folder)
			objects = append(objects, segmentlog.Object{Name: name, Version: versionOf(item.ETag), Size: aws.ToInt64(item.Size)})
		}
	})
	if err != nil {
		return nil, err
	}
	if !slices.IsSortedFunc(objects, func(a, b segmentlog.Object) int { return strings.Compare(a.Name, b.Name) }) {
		return nil, fmt.Errorf("the store lists %s out of order, as a directory bucket does, so it cannot hold a state; use a general purpose bucket", b.Describe(""))
	}
	return objects, nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	_, err := b.prefix.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.prefix.bucket, Key: new(b.folder + name)})
	if replyTo(err).code == "NoSuchKey" {
		return nil
	}
	return b.prefix.explain("delete "+b.Describe(name), err)
}

func (b *bucket) GetLease(ctx context.Context) (segmentlog.StoredLease, error) {
	data, output, err := b.get(ctx, segmentlog.LeaseName)
	if errors.Is(err, segmentlog.ErrNotFound) {
		return segmentlog.StoredLease{}, nil
	}
	if err != nil {
		return segmentlog.StoredLease{}, err
	}
	stored := segmentlog.StoredLease{Version: versionOf(output.ETag)}
	_ = json.Unmarshal(data, &stored.Lease) // One that cannot be read is free.
	serverTime, known := awsmiddleware.GetServerTime(output.ResultMetadata)
	if known && output.LastModified != nil {
		stored.Age = serverTime.Sub(*output.LastModified)
	}
	return stored, nil
}

func (b *bucket) PutLease(ctx context.Context, lease segmentlog.Lease, replaces string) (string, error) {
	text, err := json.Marshal(lease)
	if err != nil {
		return "", err
	}
	return b.put(ctx, segmentlog.LeaseName, text, replaces)
}
