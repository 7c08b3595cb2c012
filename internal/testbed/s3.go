package testbed

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// S3 is a small store in memory with one [Bucket], for the refusals that a real one cannot be made to give.
// It checks no signature, and takes no upload in parts.
type S3 struct {
	mu        sync.Mutex
	versioned bool
	versions  []s3Version // the oldest first
	uploads   []s3Upload
	answers   map[string]string
	lastID    int
}

type s3Version struct {
	XMLName   xml.Name
	Key       string
	VersionID string `xml:"VersionId"`
	IsLatest  bool
	data      []byte // nil for a delete marker
}

type s3Upload struct {
	XMLName   xml.Name `xml:"Upload"`
	Key       string
	UploadID  string `xml:"UploadId"`
	Initiated time.Time
}

// NewS3 starts one, and points this process at it, for a test that is not parallel.
func NewS3(t testing.TB, versioned bool) *S3 {
	s := &S3{versioned: versioned, answers: map[string]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	FakeAWSCredentials(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	return s
}

// Answer has the requests that need an IAM action, such as DeleteObject, fail with an error code. With the code "OK"
// they succeed and do nothing, and with none they work again.
func (s *S3) Answer(action, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[action] = code
}

// BeginUpload leaves an upload unfinished.
func (s *S3) BeginUpload(key string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads = append(s.uploads, s3Upload{Key: key, UploadID: s.newID(), Initiated: at.UTC()})
}

// Keys has the key of each version, delete marker and upload.
func (s *S3) Keys() (keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, version := range s.versions {
		keys = append(keys, version.Key)
	}
	for _, upload := range s.uploads {
		keys = append(keys, upload.Key)
	}
	return keys
}

func (s *S3) newID() string {
	s.lastID++
	return strconv.Itoa(s.lastID)
}

func s3Action(r *http.Request) string {
	for parameter, action := range map[string]string{
		"list-type": "ListBucket", "versions": "ListBucketVersions", "uploads": "ListBucketMultipartUploads",
		"uploadId": "AbortMultipartUpload", "versionId": "DeleteObjectVersion", "object-lock": "GetBucketObjectLockConfiguration",
	} {
		if r.URL.Query().Has(parameter) {
			return action
		}
	}
	return map[string]string{http.MethodGet: "GetObject", http.MethodPut: "PutObject", http.MethodDelete: "DeleteObject"}[r.Method]
}

func (s *S3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	key, query, action := strings.TrimPrefix(r.URL.Path, "/"+Bucket+"/"), r.URL.Query(), s3Action(r)
	fail := func(status int, code string) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	switch code := s.answers[action]; {
	case code == "OK" && action == "GetBucketObjectLockConfiguration":
		_, _ = io.WriteString(w, "<ObjectLockConfiguration><Rule><DefaultRetention><Days>30</Days></DefaultRetention></Rule></ObjectLockConfiguration>")
	case code == "OK":
	case code != "":
		fail(http.StatusForbidden, code)
	case action == "PutObject":
		s.add(key, append([]byte{}, body...))
	case action == "DeleteObject":
		s.add(key, nil)
	case action == "DeleteObjectVersion":
		s.versions = slices.DeleteFunc(s.versions, func(v s3Version) bool { return v.Key == key && v.VersionID == query.Get("versionId") })
	case action == "AbortMultipartUpload":
		s.uploads = slices.DeleteFunc(s.uploads, func(u s3Upload) bool { return u.UploadID == query.Get("uploadId") })
	case action == "GetObject" && s.latest(key).data != nil:
		_, _ = w.Write(s.latest(key).data)
	case strings.HasPrefix(action, "List"):
		_ = xml.NewEncoder(w).Encode(s.list(action, query.Get("prefix")))
	default:
		fail(http.StatusNotFound, "NoSuchKey")
	}
}

func (s *S3) add(key string, data []byte) {
	if !s.versioned {
		s.versions = slices.DeleteFunc(s.versions, func(v s3Version) bool { return v.Key == key })
	}
	if s.versioned || data != nil {
		s.versions = append(s.versions, s3Version{Key: key, VersionID: s.newID(), data: data})
	}
}

func (s *S3) latest(key string) s3Version {
	for _, version := range slices.Backward(s.versions) {
		if version.Key == key {
			return version
		}
	}
	return s3Version{}
}

type s3Listing struct {
	Versions []s3Version
	Uploads  []s3Upload
}

func (s *S3) list(action, prefix string) (listing s3Listing) {
	if action == "ListBucketMultipartUploads" {
		return s3Listing{Uploads: s.uploads}
	}
	for _, v := range s.versions {
		v.IsLatest = s.latest(v.Key).VersionID == v.VersionID
		switch {
		case !strings.HasPrefix(v.Key, prefix):
			continue
		case action == "ListBucket" && v.IsLatest && v.data != nil:
			v.XMLName.Local = "Contents"
		case action == "ListBucket":
			continue
		case v.data == nil:
			v.XMLName.Local = "DeleteMarker"
		default:
			v.XMLName.Local = "Version"
		}
		listing.Versions = append(listing.Versions, v)
	}
	return listing
}
