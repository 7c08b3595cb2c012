package service

import (
	"context"
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/recovery"
	"example.com/treeline/internal/service/savedspace"
	"example.com/treeline/space"
)

// readSpaceFile returns nil if the settings name none.
func (s *Service) readSpaceFile() (*space.Space, error) {
	if s.cfg.SpaceFile == "" {
		return nil, nil
	}
	pinned, err := space.ReadFile(s.cfg.SpaceFile)
	if err == nil {
		err = pinned.Check(s.engineOptions(nil).SpaceSettings())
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
	known := recovery.Spaces{
		Settings: s.engineOptions(nil).SpaceSettings(), Pinned: p.space.Pinned, Own: p.state.Space,
		PublishedID: found.space, HadVectors: found.hasVectors,
	}
	// One that cannot be read is reported when the member follows the leader or takes over.
	if saved, err := savedspace.Parse(stored.Data); err == nil {
		known.Saved = saved.Space
	}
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
