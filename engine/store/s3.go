package store

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/segmentlog/s3bucket"
)

// largeInS3 is about the size at which a stack's objects no longer fit in one listing.
const largeInS3 = 256 << 20

// parseS3Address reads s3://BUCKET/PREFIX. As for the AWS CLI, nothing in it is
// percent-encoded.
func parseS3Address(state string) (bucket, prefix string, err error) {
	_, rest, _ := strings.Cut(strings.TrimSpace(state), "://")
	bucket, prefix, _ = strings.Cut(rest, "/")
	prefix = strings.TrimSuffix(prefix, "/")
	// The errors quote nothing, since what is wrong may be a key in the URL.
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`).MatchString(bucket) || strings.Contains(prefix, "?") {
		return "", "", errors.New("the state's URL is not s3://BUCKET/PREFIX; " +
			"the credentials, region and endpoint are set as for the AWS CLI, with AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL")
	}
	isAmbiguous := func(part string) bool { return part == "" || part == "." || part == ".." }
	if prefix != "" && slices.ContainsFunc(strings.Split(prefix, "/"), isAmbiguous) {
		return "", "", errors.New(`the prefix in the state's URL has a part that is empty, "." or ".."; stores disagree on what those mean`)
	}
	return bucket, prefix, nil
}

func checkS3Address(state string) error {
	_, _, err := parseS3Address(state)
	return err
}

func openS3(o Options) (backend, error) {
	bucket, prefix, err := parseS3Address(o.State)
	if err != nil {
		return nil, err
	}
	stacks, err := s3bucket.Open(context.Background(), bucket, prefix)
	if err != nil {
		return nil, err
	}
	address := strings.TrimSuffix("s3://"+bucket+"/"+prefix, "/")
	segments, err := newSegmentBackend(o, address, stacks.Endpoint())
	if err != nil {
		return nil, err
	}
	segments.buckets = stacks
	segments.largeHistory = largeInS3
	segments.proveFence = true
	return segments, nil
}
