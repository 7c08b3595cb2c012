package recovery

import (
	"errors"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/space"
)

func TestChooseSpace(t *testing.T) {
	settings := space.Settings{Method: "tree", Dim: 1}
	id, otherID, reshapedID := space.New(settings).ID, space.New(settings).ID, space.New(space.Settings{Dim: 2}).ID
	// Each space has one reference, whose node says where the space came from.
	from := func(source, id string) *space.Space {
		return space.FromVectors(id, settings, map[string][]float32{source: {1}})
	}
	own, saved, file := from("own", id), from("saved", id), from("file", id)
	sample := map[string][]float32{"sample": {1}}
	for name, c := range map[string]struct {
		known Spaces
		want  string
	}{
		"a first start":                      {Spaces{}, "new"},
		"everything published is lost":       {Spaces{Own: own}, "own"},
		"a restart":                          {Spaces{Own: own, PublishedID: id, HadVectors: true, Saved: saved}, "saved"},
		"Redis is lost":                      {Spaces{Own: own, PublishedID: id, HadVectors: true, Sample: sample}, "own"},
		"and the checkpoint is of old":       {Spaces{Own: from("own", otherID), PublishedID: id, HadVectors: true, Sample: sample}, "sample"},
		"0.1.0 published":                    {Spaces{PublishedID: id, HadVectors: true, Sample: sample}, "sample"},
		"an id that never had a vector":      {Spaces{PublishedID: id}, "empty"},
		"an id whose vectors are all lost":   {Spaces{Own: space.FromVectors(id, settings, nil), PublishedID: id, HadVectors: true}, "new"},
		"other settings were published":      {Spaces{PublishedID: reshapedID, HadVectors: true, Sample: sample}, "new"},
		"other settings made the checkpoint": {Spaces{Own: space.New(space.Settings{Dim: 2})}, "new"},
		"a file":                             {Spaces{Pinned: file, Own: from("own", otherID)}, "file"},
		"a file that was published":          {Spaces{Pinned: file, PublishedID: id, HadVectors: true, Saved: saved}, "saved"},
		"a file after an empty graph":        {Spaces{Pinned: file, PublishedID: otherID, Saved: from("saved", otherID)}, "file"},
		"a file beside other vectors":        {Spaces{Pinned: file, PublishedID: otherID, HadVectors: true}, "refused"},
	} {
		c.known.Settings = settings
		chosen, err := ChooseSpace(c.known)
		got := "refused"
		switch {
		case errors.As(err, new(SettingsError)):
		case chosen.ID != id && len(chosen.References) == 0 && settings.Made(chosen.ID):
			got = "new"
		case chosen.ID == id && len(chosen.References) == 0:
			got = "empty"
		case chosen.ID == id:
			got = chosen.References[0].ID
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestUnsetValuesAreThoseOfTheSpaceThatExists(t *testing.T) {
	load := func(variables ...string) *config.Config {
		environ := map[string]string{}
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			environ[config.Prefix+name] = value
		}
		cfg, err := config.Load(environ)
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	made := func(variables ...string) *space.Space { return space.New(SpaceSettings(load(variables...))) }
	released, tuned, fresh := made("LOCAL_DIM=0", "RMAX=1e-5"), made("LOCAL_DIM=8", "RMAX=0.003"), made()
	for name, c := range map[string]struct {
		cfg      *config.Config
		known    Spaces
		localDim int
		rmax     float64
	}{
		"a new deployment":           {load(), Spaces{}, 40, 1e-4},
		"a space file":               {load(), Spaces{Pinned: tuned, Own: released}, 8, 0.003},
		"a checkpoint":               {load(), Spaces{Own: released}, 0, 1e-5},
		"Redis before a checkpoint":  {load(), Spaces{PublishedID: tuned.ID, Saved: tuned, Own: released}, 8, 0.003},
		"only an id of a release":    {load(), Spaces{PublishedID: released.ID}, 0, 1e-5},
		"an id of the new defaults":  {load(), Spaces{PublishedID: fresh.ID, Own: released}, 40, 1e-4},
		"an id that RMAX was set in": {load("RMAX=0.01"), Spaces{PublishedID: made("LOCAL_DIM=0", "RMAX=0.01").ID}, 0, 0.01},
		"one of the two is set":      {load("LOCAL_DIM=32"), Spaces{Own: released}, 32, 1e-5},
		"another DIM":                {load("DIM=64"), Spaces{Own: released}, 20, 1e-4},
		"nrp":                        {load("METHOD=nrp"), Spaces{Own: made("METHOD=nrp", "RMAX=1e-5")}, 0, 1e-5},
	} {
		if kept := KeepValues(c.cfg, c.known); kept.LocalDim != c.localDim || kept.RMax != c.rmax {
			t.Errorf("%s: LOCAL_DIM=%d and RMAX=%g, want %d and %g", name, kept.LocalDim, kept.RMax, c.localDim, c.rmax)
		}
	}
}
