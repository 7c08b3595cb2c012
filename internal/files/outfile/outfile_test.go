package outfile

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestCommitReplacesALinksTargetAndKeepsItPrivate(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "v1.gz"), filepath.Join(dir, "latest.gz")
	if err := errors.Join(os.WriteFile(target, []byte("old"), 0o600), os.Symlink(target, link), Check(link)); err != nil {
		t.Fatal(err)
	}
	f, err := Create(link, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	_, err = io.WriteString(f, "new")
	if before, _ := os.ReadFile(target); string(before) != "old" {
		t.Errorf("before Commit the file holds %q", before)
	}
	if err := errors.Join(err, Commit(f)); err != nil {
		t.Fatal(err)
	}
	file, _ := os.Open(target)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	content, _ := io.ReadAll(unpacked)
	info, _ := file.Stat()
	if left, _ := os.ReadDir(dir); string(content) != "new" || info.Mode().Perm() != 0o600 || len(left) != 2 {
		t.Errorf("the file holds %q with mode %v, in a folder of %v", content, info.Mode(), left)
	}
	if Check(dir) == nil || Check(filepath.Join(dir, "absent", "v")) == nil {
		t.Error("a folder, or a file in a missing one, passed the check")
	}
}
