package blob

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/treeline/internal/testbed"
)

// recorder takes the place of the network.
type recorder []*http.Request

func (r *recorder) Do(request *http.Request) (*http.Response, error) {
	*r = append(*r, request)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// requests returns one of each kind that a store makes.
func requests(t *testing.T, url string) recorder {
	testbed.FakeAWSCredentials(t)
	t.Setenv("AWS_ENDPOINT_URL", "https://store.invalid")
	store, err := OpenS3(t.Context(), url)
	testbed.Must(t, err)
	var seen recorder
	store.client = s3.New(store.client.Options(), func(o *s3.Options) { o.HTTPClient = &seen })
	testbed.Must(t, store.Put(t.Context(), "name", func(io.Writer) error { return nil }))
	_, _ = store.Get(t.Context(), "name")
	_, _ = store.List(t.Context())
	testbed.Must(t, store.Delete(t.Context(), "name"))
	if len(seen) != 4 {
		t.Fatalf("it made %d requests", len(seen))
	}
	return seen
}

func TestAcceptEncodingIsNotSigned(t *testing.T) {
	for _, request := range requests(t, "s3://bucket/path") {
		if signed := request.Header.Get("Authorization"); !strings.Contains(signed, "host;") || strings.Contains(signed, "accept-encoding") {
			t.Errorf("%s is signed with %s", request.Method, signed)
		}
	}
}

func TestTheBucketGoesInThePathOrTheHost(t *testing.T) {
	for url, want := range map[string]string{
		"s3://bucket/path":                      "store.invalid/bucket/path/name",
		"s3://bucket/path?use_path_style=false": "bucket.store.invalid/path/name",
	} {
		if got := requests(t, url)[0].URL; got.Host+got.Path != want {
			t.Errorf("%s is written at %s", url, got)
		}
	}
}
