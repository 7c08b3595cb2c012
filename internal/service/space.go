package service

import (
	"context"
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
)

// readSpaceFile returns nil if the settings name none.
func (s *Service) readSpaceFile() (*space.Space, error) {
	if s.cfg.SpaceFile == "" {
		return nil, nil
	}
	pinned, err := space.ReadFile(s.cfg.SpaceFile)
	if err == nil {
		err = pinned.Check(recovery.SpaceSettings(pipeline.Keeping(s.cfg, pinned.Settings)))
	}
	if err != nil {
		return nil, SettingsError{Err: fmt.Errorf("%sSPACE_FILE: %w", config.Prefix, err)}
	}
	return pinned, nil
}

// chooseSpace finds the space for the engine's first step. The leader settles it when it has raised the fence, and
// if it is the same one then, no vector is computed twice.
func (s *Service) chooseSpace(ctx context.Context, p *parts, found published) error {
	var stored publish.SavedSpace
	err := s.await(ctx, partPublish, func() (err error) {
		stored, err = p.publisher.ReadSpace(ctx, 0)
		return err
	})
	if err != nil {
		return err
	}
	known := recovery.Spaces{Pinned: p.space.Pinned, Own: p.state.Space, PublishedID: found.space, HadVectors: found.hasVectors}
	// One that cannot be read is reported when the member follows the leader or takes over.
	if saved, err := savedspace.Parse(stored.Data); err == nil {
		known.Saved = saved.Space
	}
	kept := recovery.KeepValues(s.cfg, known)
	s.useValues(p, kept)
	known.Settings = recovery.SpaceSettings(kept)
	chosen, err := recovery.ChooseSpace(known)
	if err != nil {
		return err
	}
	p.state.Space = nil
	p.space.Initial, p.space.Published = chosen, chosen.ID == found.space
	if chosen == known.Saved && chosen.Basis != nil {
		p.spaceVersion = stored.Version
	}
	return nil
}

// useValues gives the parts that were made before Redis could be asked the LOCAL_DIM and RMAX that the space keeps.
func (s *Service) useValues(p *parts, kept *config.Config) {
	if kept.LocalDim == s.cfg.LocalDim && kept.RMax == s.cfg.RMax {
		return
	}
	s.cfg.LogGain(s.log, kept)
	p.state.Engine.Reshape(kept.LocalDim, kept.RMax)
	s.memory.engine.LocalDim, s.memory.engine.Push.RMax = kept.LocalDim, kept.RMax
	shared := sharedSettingsOf(kept)
	s.monitor.update(func() { s.monitor.settings = shared })
	p.publisher.SetMetaField(settingsField, shared.encode())
}
