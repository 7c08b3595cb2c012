package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"example.com/treeline/internal/service/blob"
)

// probeName is what [Store.CanPurge] deletes. It is never written.
const probeName = "erasure-probe"

// Purge removes every copy of a checkpoint that was taken before a time: whole, damaged or half-written, and the old
// versions that a bucket keeps. It never removes the newest good checkpoint. It returns nil only when a fresh listing
// shows no such copy. It must not run beside this member's own [Store.Save].
func (s Store) Purge(ctx context.Context, before time.Time) error {
	// Deleting an object leaves a version, and discarding that leaves a marker. The last round finds nothing.
	const rounds = 5
	p := purge{Store: s, before: before, taken: map[string]time.Time{}}
	var left string
	for range rounds {
		names, newest, err := p.objects(ctx)
		if err != nil {
			return err
		}
		remnants, listErr := s.Blobs.Remnants(ctx)
		left = ""
		// One refusal must not keep the other copies.
		for _, name := range names {
			left, err = s.Blobs.Locate(name), cmp.Or(err, s.Blobs.Delete(ctx, name))
		}
		for _, r := range remnants {
			if isOurs(r.Name) && r.Begun.Before(before) {
				left, err = s.Blobs.Locate(r.Name), cmp.Or(err, s.Blobs.Discard(ctx, r))
			}
		}
		switch {
		case err != nil || listErr != nil:
			return errors.Join(err, listErr)
		case left != "":
			continue
		case newest != "" && p.taken[newest].Before(before):
			return fmt.Errorf("%s is the newest good checkpoint, and stays until a member writes a newer one", s.Blobs.Locate(newest))
		}
		return nil
	}
	return fmt.Errorf("%s is still listed after it was deleted: lift the store's retention rule or hold", left)
}

// isOurs passes over other files in the folder or path. A partial file has no name.
func isOurs(name string) bool {
	_, ok := parseName(name)
	return ok || name == damagedName || name == ""
}

type purge struct {
	Store
	before time.Time
	taken  map[string]time.Time // of the checkpoints that were read; zero for a damaged one
}

// objects lists those to delete, and names the newest good checkpoint if there is one.
func (p purge) objects(ctx context.Context) (doomed []string, newest string, err error) {
	names, err := p.Blobs.List(ctx)
	if err != nil {
		return nil, "", err
	}
	if slices.Contains(names, damagedName) {
		doomed = append(doomed, damagedName)
	}
	for _, entry := range p.entries(names) {
		// A name's time is never earlier than the header's, but can be later.
		if newest != "" && entry.WrittenAt().Before(p.before.Truncate(time.Millisecond)) {
			doomed = append(doomed, entry.Name)
			continue
		}
		taken, err := p.takenAt(ctx, entry.Name)
		switch {
		case errors.Is(err, fs.ErrNotExist): // another member pruned it
		case err != nil:
			return nil, "", err
		case newest == "" && !taken.IsZero():
			newest = entry.Name
		case taken.Before(p.before):
			doomed = append(doomed, entry.Name)
		}
	}
	return doomed, newest, nil
}

// takenAt reads the whole checkpoint, since the others are deleted on the strength of it.
func (p purge) takenAt(ctx context.Context, name string) (time.Time, error) {
	if taken, ok := p.taken[name]; ok {
		return taken, nil
	}
	data, err := p.Blobs.Get(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	switch c, err := decodeFrom(p.Blobs.Locate(name), data); {
	case errors.Is(err, ErrDamaged):
		p.taken[name] = time.Time{}
	case err != nil:
		return time.Time{}, err
	default:
		p.taken[name] = c.WrittenAt
	}
	return p.taken[name], nil
}

// CanPurge makes the requests of [Store.Purge] on an object that does not exist, and returns what refuses them.
func (s Store) CanPurge(ctx context.Context) error {
	err := s.Blobs.Delete(ctx, probeName) // a versioned bucket answers with a delete marker
	remnants, listErr := s.Blobs.Remnants(ctx)
	for _, r := range remnants {
		if r.Name == probeName {
			err = cmp.Or(err, s.Blobs.Discard(ctx, r))
		}
	}
	if bucket, ok := s.Blobs.(*blob.S3); ok {
		err = cmp.Or(err, bucket.Retention(ctx))
	}
	return errors.Join(err, listErr)
}
