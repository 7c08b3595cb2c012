package service

import (
	"context"
	"io"
	"log/slog"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/service/blob"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/pipeline"
)

// Start is where a member would begin to read.
type Start struct {
	*recovery.State
	Decoder *codec.Decoder
	// Replaces says how the published graph differs, if the member would take its place.
	Replaces string

	memory *memoryGuard
}

// DryRun goes through a member's start up to its first fetch. It waits for no server, and writes nothing.
func DryRun(ctx context.Context, cfg *config.Config) (*Start, error) {
	s, err := New(cfg, slog.New(slog.DiscardHandler), Options{dryRun: true})
	if err != nil {
		return nil, err
	}
	defer s.kafka.Close()
	defer s.redis.Close()
	options, err := connect.CodecOptions(ctx, cfg)
	if err != nil {
		return nil, err
	}
	p := &parts{decoder: codec.NewDecoder(options)}
	if err := s.load(ctx, p); err != nil {
		return nil, WithRemedy(err)
	}
	p.publisher = publish.New(s.publishOptions(p))
	found, err := s.place(ctx, p)
	if err == nil {
		err = s.chooseSpace(ctx, p, found)
	}
	if err != nil {
		return nil, WithRemedy(err)
	}
	return &Start{State: p.state, Decoder: p.decoder, Replaces: p.replaces, memory: &s.memory}, nil
}

// EstimateMemory returns about the most bytes that the member would take, and an error if they would not fit here.
func (s *Start) EstimateMemory(size pipeline.Size) (int64, error) {
	return EstimateMemory(s.memory.engine, size), s.memory.check(size)
}

// protected keeps a dry run from setting a damaged checkpoint aside.
func (s *Service) protected(store checkpoint.Store) checkpoint.Store {
	if s.options.dryRun {
		store.Blobs = readOnly{store.Blobs}
	}
	return store
}

type readOnly struct{ blob.Store }

func (readOnly) Put(context.Context, string, func(io.Writer) error) error { return blob.ErrDenied }
func (readOnly) Delete(context.Context, string) error                     { return blob.ErrDenied }
