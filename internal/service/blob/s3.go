package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
)

const (
	// stallTimeout ends a request on which no byte has moved. A limit on the whole would not suit objects of any size.
	stallTimeout = 20 * time.Second
	// partBytes allows objects of 160 GB, since S3 takes 10,000 parts. An upload holds a few in memory.
	partBytes = 16 << 20
	// virtualHosts is for stores that take a bucket's name only as part of their host's.
	virtualHosts = "?use_path_style=false"
)

// S3 is the objects directly under one path of a bucket, in Amazon S3 or any store with its API.
type S3 struct {
	client *s3.Client
	bucket string
	prefix string // empty, or ends in a slash
}

// OpenS3 takes a URL like s3://bucket/path, and the credentials, region and endpoint that the AWS SDK finds.
// It reaches no server. With an endpoint, the bucket's name goes in the path, unless the URL ends in [virtualHosts].
func OpenS3(ctx context.Context, url string) (*S3, error) {
	url, inHost := strings.CutSuffix(url, virtualHosts)
	bucket, path, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	store := &S3{bucket: bucket}
	if path := strings.Trim(path, "/"); path != "" {
		store.prefix = path + "/"
	}
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.DisableCompression = dialWithStallTimeout, true
	})
	cfg, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithHTTPClient(transport), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	store.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if o.BaseEndpoint == nil {
			return
		}
		// Other stores seldom have a host name for each bucket, regions, or Amazon's newer checksums.
		o.UsePathStyle = !inHost
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// Google Cloud Storage changes Accept-Encoding on the way, so the signature must not cover it.
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // an operation may have none
			return nil
		})
		if o.Region == "" {
			o.Region = "us-east-1"
		}
	})
	if store.client.Options().Region == "" {
		return nil, fmt.Errorf("%s needs AWS_REGION, or AWS_ENDPOINT_URL for a store other than Amazon's", url)
	}
	return store, nil
}

// Put streams the object. S3 shows it only once its last part has arrived.
func (s *S3) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		if err := write(writer); err != nil {
			writer.CloseWithError(fmt.Errorf("write: %w", err)) // wrapped, since a bare io.EOF would complete the upload
		}
		_ = writer.Close() // it keeps an earlier error
	}()
	uploader := transfermanager.New(s.client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partBytes, partBytes, 2
		o.RequestChecksumCalculation = s.client.Options().RequestChecksumCalculation
		o.FailTimeout = 5 * time.Second // to remove the parts after ctx has ended
	})
	_, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &s.bucket, Key: s.key(name), Body: reader})
	_ = reader.Close()
	<-written
	return s.explain(writing, name, err)
}

// Get implements [Store].
func (s *S3) Get(ctx context.Context, name string) ([]byte, error) {
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	if err != nil {
		return nil, s.explain(reading, name, err)
	}
	defer object.Body.Close()
	var content bytes.Buffer
	content.Grow(int(max(aws.ToInt64(object.ContentLength), 0)) + bytes.MinRead)
	if _, err := content.ReadFrom(object.Body); err != nil {
		return nil, s.explain(reading, name, err)
	}
	return content.Bytes(), nil
}

// List implements [Store].
func (s *S3) List(ctx context.Context) ([]string, error) {
	var names []string
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &s.prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain(listing, "", err)
		}
		for _, object := range page.Contents {
			names = append(names, s.name(object.Key))
		}
	}
	return names, nil
}

// Delete implements [Store].
func (s *S3) Delete(ctx context.Context, name string) error {
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	return unlessGone(s.explain(deleting, name, err))
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Locate implements [Store].
func (s *S3) Locate(name string) string { return "s3://" + s.bucket + "/" + s.prefix + name }

func (s *S3) key(name string) *string { return aws.String(s.prefix + name) }

func (s *S3) name(key *string) string { return strings.TrimPrefix(aws.ToString(key), s.prefix) }

// action is a request as messages name it, with the permission that IAM asks of it.
type action struct{ verb, permission string }

var (
	reading         = action{"read", "s3:GetObject"}
	writing         = action{"write", "s3:PutObject"}
	listing         = action{"list", "s3:ListBucket"}
	deleting        = action{"delete", "s3:DeleteObject"}
	listingVersions = action{"list the versions in", "s3:ListBucketVersions"}
	deletingVersion = action{"delete an old version of", "s3:DeleteObjectVersion, and that Object Lock is off"}
	listingUploads  = action{"list the unfinished uploads in", "s3:ListBucketMultipartUploads"}
	abortingUpload  = action{"abort an upload of", "s3:AbortMultipartUpload"}
)

// explain names the object, and marks the errors that callers tell apart.
func (s *S3) explain(a action, name string, err error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		switch code := answer.ErrorCode(); code {
		case "NoSuchKey", "NoSuchVersion", "NoSuchUpload":
			err = fs.ErrNotExist
		case "NoSuchBucket", "InvalidBucketName":
			err = fmt.Errorf("%w: %s (create the bucket, or correct its name)", ErrDenied, code)
		case "PermanentRedirect", "AuthorizationHeaderMalformed":
			err = fmt.Errorf("%w: %s (set AWS_REGION to the bucket's)", ErrDenied, code)
		case "InvalidAccessKeyId", "SignatureDoesNotMatch":
			err = fmt.Errorf("%w: %s (check the AWS credentials)", ErrDenied, code)
		case "AccessDenied":
			err = fmt.Errorf("%w: %s (check that the AWS credentials' policy allows %s)", ErrDenied, code, a.permission)
		case "NotImplemented":
			err = errors.ErrUnsupported
		}
	}
	return fmt.Errorf("%s %s: %w", a.verb, s.Locate(name), err)
}

func dialWithStallTimeout(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: stallTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return stallConn{conn}, nil
}

// stallConn moves both deadlines at each read and write, since net/http reads while it sends a request's body.
type stallConn struct{ net.Conn }

func (c stallConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // it fails only where the read will
	return c.Conn.Read(p)
}

func (c stallConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}
