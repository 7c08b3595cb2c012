package recovery

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/service/checkpoint"
	"example.com/treeline/internal/testbed"
)

func origin(startFrom, bootstrap string, offset int64) *checkpoint.Origin {
	return &checkpoint.Origin{
		StartFrom: startFrom, Bootstrap: bootstrap,
		Topics: map[string]checkpoint.Start{"edges": {ID: "id", Offsets: map[int]int64{0: offset}}},
	}
}

// saved is the header of a checkpoint or an export that stands at offset 60.
func saved(origin *checkpoint.Origin) checkpoint.Header {
	return checkpoint.Header{Origin: *origin, Offsets: consumer.Offsets{"edges": {0: 60}}, TopicIDs: map[string]string{"edges": "id"}}
}

// The topic holds the offsets 40 to 99, and the time falls on offset 70.
func TestDecide(t *testing.T) {
	const aTime = "2026-01-01T00:00:00Z"
	file := checkpoint.Header{Origin: checkpoint.Origin{Bootstrap: "file"}}
	reread := checkpoint.Header{Origin: checkpoint.Origin{Bootstrap: "reread", FileRules: fileRules}}
	current := origin("complete", "file", 5)
	current.FileRules = fileRules
	directed := checkpoint.Header{Origin: checkpoint.Origin{GraphSettings: checkpoint.GraphSettings{Directed: true}}}
	complete := origin("complete", "", 0)
	for _, c := range []struct {
		name, startFrom string
		facts           Facts
		want            string
	}{
		{"the first start needs offset 0", "", Facts{}, "at 0, final"},
		{"the first start under earliest", "earliest", Facts{}, "at 40"},
		{"the first start under latest", "latest", Facts{}, "at 100"},
		{"the first start at a time", aTime, Facts{}, "at 70"},
		{"a file goes on from the earliest", "", Facts{Source: File, Loaded: file}, "at 40, final"},
		{"a checkpoint ignores START_FROM", "latest", Facts{Source: Checkpoint, Loaded: saved(complete), Published: complete}, "at 60, final"},
		{"a checkpoint with nothing published", "latest", Facts{Source: Checkpoint, Loaded: saved(complete)}, "at 60, final"},
		{"an export goes on from its offsets", "", Facts{Source: Export, Loaded: saved(complete), Published: complete}, "at 60, final"},
		{"START_FROM never moves an export back", "earliest", Facts{Source: File, Loaded: saved(&file.Origin)}, "at 60"},
		{"START_FROM moves an export forward", aTime, Facts{Source: File, Loaded: saved(&file.Origin)}, "at 70"},

		{"a new member starts where latest was", "latest", Facts{Published: origin("latest", "", 50)}, "at 50, final"},
		{"and where earliest was, which is a gap", "earliest", Facts{Published: origin("earliest", "", 5)}, "at 5, final"},
		{"and where the file was", "", Facts{Source: File, Loaded: file, Published: origin("complete", "file", 5)}, "at 5, final"},

		{"another START_FROM replaces", "earliest", Facts{Published: complete}, "at 40, replacing what started at other offsets"},
		{"another file replaces", "", Facts{Source: File, Loaded: file, Published: complete}, "at 40, replacing what started from no bootstrap"},
		{"another meaning replaces", "", Facts{Loaded: directed, Published: complete}, "at 0, replacing what was built with"},
		{"defaults never replace a start", "", Facts{Published: origin("latest", "", 50)}, "the published graph started at other offsets"},
		{"defaults never replace a file", "", Facts{Published: origin("complete", "file", 0)}, "the published graph started from a bootstrap"},
		{"a checkpoint never replaces", "latest", Facts{Source: Checkpoint, Loaded: saved(complete), Published: origin("latest", "", 50)}, "the published graph"},

		{"a file that 0.1.0 read alike joins", "", Facts{Source: File, Loaded: reread, Published: origin("complete", "reread", 5)}, "at 5, final"},
		{"one that it may have read otherwise stops", "", Facts{Source: File, Loaded: reread, Published: origin("complete", "file", 5)}, "the published graph started from a bootstrap file as an earlier"},
		{"and replaces with another START_FROM", "earliest", Facts{Source: File, Loaded: reread, Published: origin("complete", "file", 5)}, "at 40, replacing"},
		{"another file under the same rules replaces", "", Facts{Source: File, Loaded: reread, Published: current}, "at 40, replacing"},

		{"an unrecorded origin and earliest", "earliest", Facts{Unrecorded: true}, "gap in topic edges, partition 0: offsets 0 to 39"},
		{"an unrecorded origin and a file", "", Facts{Source: File, Loaded: file, Unrecorded: true}, "gap in topic edges"},
		{"an unrecorded origin and latest", "latest", Facts{Unrecorded: true}, "the published graph started at offsets"},
		{"an unrecorded origin and a time", aTime, Facts{Unrecorded: true}, "at 70"},
		{"an unrecorded origin and a checkpoint", "", Facts{Source: Checkpoint, Loaded: saved(complete), Unrecorded: true}, "at 60, final"},
	} {
		cfg, err := config.Load(map[string]string{config.Prefix + "START_FROM": cmp.Or(c.startFrom, "complete")})
		testbed.Must(t, err)
		requested := map[string]int64{"": 40, "earliest": 40, aTime: 70, "latest": 100}[c.startFrom]
		c.facts.StartFrom = cfg.StartFrom
		c.facts.Inputs = map[string]Input{"edges": {ID: "id", Requested: map[int]int64{0: requested}, Ends: map[int]int64{0: 100}}}
		got := describe(Decide(c.facts))
		if got != c.want && (len(c.want) < len("at 100, final.") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func describe(plan Plan, err error) string {
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint("at ", plan.Offsets["edges"][0])
	if plan.Replaces != "" {
		text += ", replacing what " + plan.Replaces
	}
	if plan.Final {
		text += ", final"
	}
	return text
}
