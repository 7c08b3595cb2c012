package cli

import (
	"path/filepath"
	"strings"

	"example.com/treeline/internal/files/outfile"
	"example.com/treeline/space"
)

// createSpaceFile writes a space as SPACE_FILE reads it. The caller commits or discards the file.
func (a *app) createSpaceFile(path string, s *space.Space) (*outfile.File, error) {
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		return nil, usagef("a saved space is not compressed: choose a name without .gz")
	}
	data, err := s.Saved().MarshalBinary()
	if err != nil {
		return nil, err
	}
	file, err := outfile.Create(path, a.stdout)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(data); err != nil {
		file.Discard()
		return nil, err
	}
	return file, nil
}
