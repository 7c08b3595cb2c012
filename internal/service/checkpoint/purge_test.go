package checkpoint_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/testbed"
)

var erasedAt = time.Date(2026, 3, 1, 12, 0, 0, 500, time.UTC)

// save stores a checkpoint that was taken so many minutes after the erasure, at an offset.
func save(t *testing.T, store checkpoint.Store, minutes time.Duration, offset int64) error {
	t.Helper()
	c, err := checkpoint.Read("testdata/format-2.tlc")
	testbed.Must(t, err)
	c.WrittenAt = erasedAt.Add(minutes * time.Minute)
	c.Offsets.Set("edges", 0, offset)
	_, err = store.Save(t.Context(), c)
	return err
}

func put(t *testing.T, store checkpoint.Store, name string) {
	t.Helper()
	testbed.Must(t, store.Blobs.Put(t.Context(), name, func(w io.Writer) error {
		_, err := io.WriteString(w, "an erased id")
		return err
	}))
}

// offsets has one for each checkpoint, the newest first.
func offsets(t *testing.T, store checkpoint.Store) (offsets []int64) {
	t.Helper()
	entries, err := store.List(t.Context())
	testbed.Must(t, err)
	for _, entry := range entries {
		data, err := store.Blobs.Get(t.Context(), entry.Name)
		testbed.Must(t, err)
		c, err := checkpoint.Decode(data)
		testbed.Must(t, err)
		offsets = append(offsets, c.Offsets["edges"][0])
	}
	return offsets
}

func inBucket(t *testing.T, versioned bool) (*testbed.S3, checkpoint.Store) {
	server := testbed.NewS3(t, versioned)
	bucket, err := blob.OpenS3(t.Context(), "s3://"+testbed.Bucket+"/path")
	testbed.Must(t, err)
	return server, checkpoint.Store{Blobs: bucket, Shared: true}
}

func TestPurgeLeavesNoOlderCopyInAFolder(t *testing.T) {
	store := checkpoint.InFolder(t.TempDir())
	testbed.Must(t, errors.Join(save(t, store, -2, 1), save(t, store, -1, 2), save(t, store, 0, 3)))
	for _, name := range []string{"damaged-checkpoint", "checkpoint-999999999999999.tlc", "member.json"} {
		put(t, store, name)
	}
	testbed.Must(t, os.WriteFile(store.Blobs.Locate(".partial-1"), nil, 0o600))
	testbed.Must(t, store.Purge(t.Context(), erasedAt))
	files, _ := os.ReadDir(store.Blobs.Locate(""))
	if left := offsets(t, store); !slices.Equal(left, []int64{3}) || len(files) != 2 || files[1].Name() != "member.json" {
		t.Errorf("it left %v, at offsets %v", files, left)
	}
}

func TestPurgeKeepsTheNewestGoodCheckpointAndSaysSo(t *testing.T) {
	store := checkpoint.InFolder(t.TempDir())
	testbed.Must(t, errors.Join(save(t, store, -2, 1), save(t, store, -1, 2)))
	put(t, store, "checkpoint-999999999999999.tlc")
	err := store.Purge(t.Context(), erasedAt)
	if left := offsets(t, store); err == nil || !strings.Contains(err.Error(), "newest good") || !slices.Equal(left, []int64{2}) {
		t.Errorf("it left %v, with %v", left, err)
	}
}

func TestPurgeLeavesNoOlderCopyInABucket(t *testing.T) {
	for _, versioned := range []bool{false, true} {
		server, store := inBucket(t, versioned)
		// The slow member's checkpoint gets a name that is later than the erasure.
		testbed.Must(t, errors.Join(save(t, store, -3, 1), save(t, store, 1, 4), save(t, store, -1, 2), save(t, store, 2, 5)))
		put(t, store, "damaged-checkpoint")
		put(t, store, "notes")
		put(t, store, "notes")
		server.BeginUpload("path/checkpoint-1.tlc", erasedAt.Add(-time.Minute))
		server.BeginUpload("path/checkpoint-2.tlc", erasedAt.Add(time.Minute))
		testbed.Must(t, errors.Join(store.CanPurge(t.Context()), store.Purge(t.Context(), erasedAt)))
		want := 4 // two checkpoints, the later upload and the notes
		if versioned {
			want++
		}
		if left, keys := offsets(t, store), server.Keys(); !slices.Equal(left, []int64{5, 4}) || len(keys) != want || keys[want-1] != "path/checkpoint-2.tlc" {
			t.Errorf("versioned %v: it left %q, at offsets %v", versioned, keys, left)
		}
	}
}

func TestPurgeSaysWhatTheBucketRefuses(t *testing.T) {
	for _, action := range []string{"DeleteObject", "DeleteObjectVersion", "ListBucketVersions", "ListBucketMultipartUploads", "AbortMultipartUpload"} {
		server, store := inBucket(t, true)
		testbed.Must(t, errors.Join(save(t, store, -1, 1), save(t, store, 1, 2)))
		server.BeginUpload("path/checkpoint-1.tlc", erasedAt.Add(-time.Minute))
		server.Answer(action, "AccessDenied")
		if err := store.Purge(t.Context(), erasedAt); !errors.Is(err, blob.ErrDenied) || !strings.Contains(err.Error(), "s3:"+action) {
			t.Errorf("without %s it gives %v", action, err)
		}
		if left := offsets(t, store); action != "DeleteObject" && len(left) != 1 {
			t.Errorf("without %s it left %v", action, left)
		}
		server.Answer(action, "")
		if err := store.Purge(t.Context(), erasedAt); err != nil || len(server.Keys()) != 1 {
			t.Errorf("with %s again it left %q, with %v", action, server.Keys(), err)
		}
	}
}

func TestPurgeBelievesTheListingAndNotTheAnswer(t *testing.T) {
	server, store := inBucket(t, false)
	testbed.Must(t, errors.Join(save(t, store, -1, 1), save(t, store, 1, 2)))
	server.Answer("ListBucketVersions", "NotImplemented")
	server.Answer("DeleteObject", "OK")
	if err := store.Purge(t.Context(), erasedAt); err == nil || !strings.Contains(err.Error(), "still listed") {
		t.Errorf("it gives %v", err)
	}
	server.Answer("DeleteObject", "")
	testbed.Must(t, store.Purge(t.Context(), erasedAt))
}

func TestSaveReportsARefusedDelete(t *testing.T) {
	server, store := inBucket(t, false)
	server.Answer("DeleteObject", "AccessDenied")
	testbed.Must(t, errors.Join(save(t, store, 1, 1), save(t, store, 2, 2), save(t, store, 3, 3)))
	if err := save(t, store, 4, 4); !errors.Is(err, checkpoint.ErrNotPruned) || !errors.Is(err, blob.ErrDenied) || offsets(t, store)[0] != 4 {
		t.Errorf("it gives %v", err)
	}
}
