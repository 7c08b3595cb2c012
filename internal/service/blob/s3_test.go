package blob_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/testbed"
)

// `make integration` tests the rest, against SeaweedFS.
func TestWhatS3sAnswersMean(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("a write that failed was sent: %s %s", r.Method, r.URL)
		}
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", strings.TrimPrefix(r.URL.Path, "/bucket/some/path/"))
	}))
	defer server.Close()
	testbed.FakeAWSCredentials(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	store, err := blob.OpenS3(t.Context(), "s3://bucket/some/path/")
	testbed.Must(t, err)
	for code, want := range map[string]error{"NoSuchKey": fs.ErrNotExist, "NoSuchBucket": blob.ErrDenied, "AccessDenied": blob.ErrDenied, "Other": nil} {
		_, err := store.Get(t.Context(), code)
		for _, kind := range []error{fs.ErrNotExist, blob.ErrDenied} {
			if err == nil || errors.Is(err, kind) != errors.Is(want, kind) || !strings.Contains(err.Error(), "s3://bucket/some/path/"+code) {
				t.Errorf("%s gives %v", code, err)
			}
		}
	}
	for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrShortWrite} {
		err := store.Put(t.Context(), "half", func(w io.Writer) error {
			_, _ = w.Write([]byte("half"))
			return cause
		})
		if err == nil {
			t.Errorf("a write that fails with %v is stored", cause)
		}
	}
}
