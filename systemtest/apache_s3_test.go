package systemtest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/testbed"
)

// useStore points this process, and the members that it starts, at a new SeaweedFS.
func useStore(t *testing.T) *testbed.SeaweedFS {
	store := testbed.NewSeaweedFS(t)
	testbed.FakeAWSCredentials(t)
	t.Setenv("AWS_ENDPOINT_URL", store.Endpoint)
	return store
}

func openS3(t *testing.T, url string) *blob.S3 {
	store, err := blob.OpenS3(t.Context(), url)
	testbed.Must(t, err)
	return store
}

func testS3Objects(t *testing.T) {
	store, below := openS3(t, "s3://"+testbed.Bucket+"/a b"), openS3(t, "s3://"+testbed.Bucket+"/a b/c")
	large := make([]byte, 40<<20) // several parts
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	put := func(store blob.Store, name string, content []byte, then func() error) error {
		return store.Put(t.Context(), name, func(w io.Writer) error {
			_, err := w.Write(content)
			return errors.Join(err, then())
		})
	}
	unseen := func(name string) error {
		_, err := store.Get(t.Context(), name)
		names, listErr := store.List(t.Context())
		return errors.Join(listErr, testbed.Unless(errors.Is(err, fs.ErrNotExist) && !slices.Contains(names, name), "%s shows: %v", name, err))
	}
	testbed.Must(t, put(store, "large", large, func() error { return unseen("large") }))
	testbed.Must(t, put(below, "another's", nil, func() error { return nil }))
	if err := put(store, "half", large, func() error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("a write that fails gives %v", err)
	}
	testbed.Must(t, unseen("half"))
	content, err := store.Get(t.Context(), "large")
	names, listErr := store.List(t.Context())
	if err := errors.Join(err, listErr); err != nil || !bytes.Equal(content, large) || !slices.Equal(names, []string{"large"}) {
		t.Errorf("it read %d bytes and listed %q, with %v", len(content), names, err)
	}
	testbed.Must(t, errors.Join(store.Delete(t.Context(), "large"), store.Delete(t.Context(), "large"), unseen("large")))
	t.Run("Versions", testPurgeOfVersions)
}

func testPurgeOfVersions(t *testing.T) {
	ctx, bucket := t.Context(), aws.String("versioned")
	cfg, err := awsconfig.LoadDefaultConfig(ctx)
	testbed.Must(t, err)
	client := s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true })
	_, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket})
	testbed.Must(t, err)
	_, err = client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	testbed.Must(t, err)
	_, err = client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: bucket, Key: aws.String("path/checkpoint-1.tlc")})
	testbed.Must(t, err)

	store := checkpoint.Store{Blobs: openS3(t, "s3://versioned/path"), Shared: true}
	c, err := checkpoint.Decode(readStored(t, "0.2.0/tree").Checkpoint)
	testbed.Must(t, err)
	for i := range time.Duration(checkpoint.Keep + 2) {
		c.WrittenAt = time.Now().Add(i * time.Minute)
		_, err := store.Save(ctx, c)
		testbed.Must(t, err)
	}
	testbed.Must(t, errors.Join(store.CanPurge(ctx), store.Purge(ctx, c.WrittenAt)))
	left, err := client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: bucket})
	testbed.Must(t, err)
	uploads, err := client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: bucket})
	testbed.Must(t, err)
	if len(left.Versions) != 1 || len(left.DeleteMarkers)+len(uploads.Uploads) > 0 {
		t.Errorf("%d versions, %d markers and %d uploads are left", len(left.Versions), len(left.DeleteMarkers), len(uploads.Uploads))
	}
}

func testCheckpointsInS3(t *testing.T, server *testbed.SeaweedFS) {
	r := newStream(newSystem(t))
	url := "s3://" + testbed.Bucket + "/" + r.Settings["NAME"]
	store := checkpoint.Store{Blobs: openS3(t, url), Shared: true}
	r.Settings["CHECKPOINT_URL"] = url
	r.Watch()
	a := r.start(nil)
	r.Await()
	b := r.start(nil)
	inRoles(a, b)

	server.Freeze()
	r.advance(0.3)
	server.Thaw()
	r.advance(0.6)
	ends := r.Kafka.Ends(r.input())
	testbed.Eventually(t, func() error {
		saved, _, err := store.Load(t.Context(), func(_ string, err error) { t.Error(err) })
		return errors.Join(err, testbed.Unless(saved != nil && saved.Offsets.Reaches(map[string]map[int]int64{r.input(): ends}), "no checkpoint is current"))
	})
	a.kill()
	b.kill()
	r.Kafka.Truncate(r.input(), ends)
	testbed.Must(t, r.Redis.FlushAll(t.Context()).Err())

	lines := strings.Count(string(output(t, r.command(nil, "export"))), `"src":`)
	if want := len(testbed.Play(r.events[:r.sent])); lines != want {
		t.Errorf("the export has %d edges, want %d", lines, want)
	}
	r.start(settings{"CHECKPOINT_URL": ""}).exits(1, "gap in topic")
	r.check(nil, 0, "would begin with a checkpoint")
	denied := r.command(nil, "run")
	denied.Env = append(denied.Env, "AWS_SECRET_ACCESS_KEY=wrong")
	if log, _ := denied.CombinedOutput(); denied.ProcessState.ExitCode() != 1 || !strings.Contains(string(log), "check the AWS credentials") {
		t.Errorf("with a wrong key it logs %s", log)
	}

	fresh := r.start(settings{"STATE_DIR": os.DevNull + "/none"})
	r.verify()
	fresh.stop()
	if entries, err := store.List(t.Context()); err != nil || len(entries) > checkpoint.Keep {
		t.Errorf("the store holds %v, %v", entries, err)
	}
}
