package recovery

import (
	"fmt"

	"example.com/treeline/config"
	"example.com/treeline/pipeline"
	"example.com/treeline/space"
)

// Spaces is what a member knows of spaces when it starts, or when it takes the lead. Any field but Settings may be zero.
type Spaces struct {
	Settings space.Settings
	Pinned   *space.Space // SPACE_FILE's
	Own      *space.Space // the checkpoint's, or the engine's

	// PublishedID is the newest space in Redis or the output topic, and HadVectors whether any vector was ever in it.
	PublishedID string
	HadVectors  bool
	// Saved is the space that Redis holds under that id. Without one, Sample may have some of the published vectors.
	Saved  *space.Space
	Sample map[string][]float32
}

// SpaceSettings returns those of the settings that shape a space.
func SpaceSettings(cfg *config.Config) space.Settings {
	return pipeline.OptionsOf(cfg, nil).SpaceSettings()
}

// KeepValues returns the settings with the LOCAL_DIM and RMAX of the space that exists, where those are unset.
// It does not read s.Settings.
func KeepValues(cfg *config.Config, s Spaces) *config.Config {
	if s.Pinned != nil {
		return pipeline.Keeping(cfg, s.Pinned.Settings)
	}
	if s.Saved != nil && s.Saved.ID == s.PublishedID {
		return pipeline.Keeping(cfg, s.Saved.Settings)
	}
	own := cfg
	if s.Own != nil {
		own = pipeline.Keeping(cfg, s.Own.Settings)
	}
	// An id does not tell the values that made it, but it does tell whether a guess is right.
	for _, guess := range []*config.Config{own, cfg, cfg.Keeping(cfg.Method, cfg.Dim, 0, config.FormerRMax)} {
		if SpaceSettings(guess).Made(s.PublishedID) {
			return guess
		}
	}
	return own
}

// ChooseSpace returns the space to go on in: the published one wherever the settings and what is left of it allow.
// It fails with a [SettingsError] if that is not the pinned one.
func ChooseSpace(s Spaces) (*space.Space, error) {
	if s.Pinned != nil && s.PublishedID != s.Pinned.ID && s.HadVectors {
		return nil, SpaceConflict(s.Pinned.ID, s.PublishedID)
	}
	id := s.PublishedID
	if s.Pinned != nil {
		id = s.Pinned.ID
	}
	ownFits := s.Own != nil && s.Own.Check(s.Settings) == nil
	switch {
	case !s.Settings.Made(id) && s.Pinned == nil:
		if ownFits {
			return s.Own, nil
		}
	case s.Saved != nil && s.Saved.ID == id:
		return s.Saved, nil
	case ownFits && s.Own.ID == id && len(s.Own.References) > 0:
		return s.Own, nil
	case s.Pinned != nil:
		return s.Pinned, nil
	case len(s.Sample) > 0 && s.Settings.AttributeDim == 0 || !s.HadVectors: // a sample cannot give back the model of attributes
		return space.FromVectors(id, s.Settings, s.Sample), nil
	}
	return space.New(s.Settings), nil
}

// SpaceConflict is the refusal of a SPACE_FILE beside vectors of another space.
func SpaceConflict(pinned, published string) error {
	return SettingsError{fmt.Errorf("%[1]sSPACE_FILE holds space %[2]s, and this deployment has published vectors in space %[3]s. "+
		"Unset it, or start under a new %[1]sNAME; or stop all members, and delete the deployment's Redis keys and its output topic",
		config.Prefix, pinned, published)}
}
