package blob

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Remnants returns unfinished uploads, old versions and delete markers. With an error, it has those that it could list.
func (s *S3) Remnants(ctx context.Context) ([]Remnant, error) {
	var remnants []Remnant
	var failures []error
	for _, list := range []func(context.Context) ([]Remnant, error){s.oldVersions, s.uploads} {
		found, err := list(ctx)
		remnants = append(remnants, found...)
		if !errors.Is(err, errors.ErrUnsupported) { // a store that cannot list them does not keep them
			failures = append(failures, err)
		}
	}
	return remnants, errors.Join(failures...)
}

// oldVersions leaves out a delete marker that hides a version: without the marker, that would be current again.
func (s *S3) oldVersions(ctx context.Context) ([]Remnant, error) {
	var versions, markers []Remnant
	hidden := map[string]bool{}
	pages := s3.NewListObjectVersionsPaginator(s.client, &s3.ListObjectVersionsInput{Bucket: &s.bucket, Prefix: &s.prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return versions, s.explain(listingVersions, "", err)
		}
		for _, version := range page.Versions {
			if !aws.ToBool(version.IsLatest) {
				versions = append(versions, Remnant{Name: s.name(version.Key), version: aws.ToString(version.VersionId)})
				hidden[s.name(version.Key)] = true
			}
		}
		for _, marker := range page.DeleteMarkers {
			markers = append(markers, Remnant{Name: s.name(marker.Key), version: aws.ToString(marker.VersionId)})
		}
	}
	for _, marker := range markers {
		if !hidden[marker.Name] {
			versions = append(versions, marker)
		}
	}
	return versions, nil
}

func (s *S3) uploads(ctx context.Context) ([]Remnant, error) {
	var uploads []Remnant
	pages := s3.NewListMultipartUploadsPaginator(s.client, &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &s.prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return uploads, s.explain(listingUploads, "", err)
		}
		for _, upload := range page.Uploads {
			if name := s.name(upload.Key); !strings.Contains(name, "/") { // some stores ignore the delimiter
				uploads = append(uploads, Remnant{Name: name, Begun: aws.ToTime(upload.Initiated), upload: aws.ToString(upload.UploadId)})
			}
		}
	}
	return uploads, nil
}

// Discard implements [Store].
func (s *S3) Discard(ctx context.Context, r Remnant) error {
	switch {
	case r.upload != "":
		_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: s.key(r.Name), UploadId: &r.upload})
		return unlessGone(s.explain(abortingUpload, r.Name, err))
	case r.version != "":
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(r.Name), VersionId: &r.version})
		return unlessGone(s.explain(deletingVersion, r.Name, err))
	}
	// Google Cloud Storage lists generations in place of version ids.
	return fmt.Errorf("the store keeps an old version of %s under no id: turn versioning off, and delete the old versions", s.Locate(r.Name))
}

// Retention returns an error if Object Lock keeps each new object. A store that will not say counts as having no lock.
func (s *S3) Retention(ctx context.Context) error {
	answer, err := s.client.GetObjectLockConfiguration(ctx, &s3.GetObjectLockConfigurationInput{Bucket: &s.bucket})
	if err == nil && answer.ObjectLockConfiguration != nil && answer.ObjectLockConfiguration.Rule != nil {
		return fmt.Errorf("bucket %s keeps every version under Object Lock: remove its default retention, or use another bucket", s.bucket)
	}
	return nil
}
