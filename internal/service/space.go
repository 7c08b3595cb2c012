package service

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/publish"
	"example.com/treeline/pipeline"
)

// chooseSpace aligns the engine to the published vectors and keeps their space, or else names a new one. The first
// half of a name changes with the settings that make vectors incomparable.
func chooseSpace(c *config.Config, engine *pipeline.Engine, found publish.Inherited) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %g %g %t %s %q %q", c.Method, c.Dim, c.Alpha, c.RMax, c.Directed, c.Repeats, c.SrcPrefix, c.DstPrefix))
	shape := fmt.Sprintf("%x-", sum[:4])
	if strings.HasPrefix(found.SpaceID, shape) && (!found.HadVectors || len(found.Vectors) > 0 && engine.AlignTo(found.Vectors)) {
		return found.SpaceID
	}
	return shape + strings.ToLower(rand.Text()[:8])
}
