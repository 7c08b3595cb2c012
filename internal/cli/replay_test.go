package cli

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/testbed"
)

func TestDeadLettersAreListedAndReplayed(t *testing.T) {
	kafka := testbed.NewKafka(t, kfake.SeedTopics(1, "edges", "treeline-dead-letters"))
	brokers := "KAFKA_BROKERS=" + kafka.Addr
	for offset, dst := range []string{"b", "c"} {
		value := []byte(`{"src":"a","dst":"` + dst + `","op":"follow"}`)
		kafka.Produce(&kgo.Record{Topic: "edges", Value: value}, &kgo.Record{Topic: "treeline-dead-letters", Value: value, Headers: []kgo.RecordHeader{
			{Key: "topic", Value: []byte("edges")}, {Key: "partition", Value: []byte("0")}, {Key: "offset", Value: []byte{'0' + byte(offset)}},
		}})
	}
	kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte(`{"src":"a","dst":"b","op":"delete"}`)})

	letters := invoke(t, "", brokers, "dead-letters").expect(t, exitOK, `"op":"follow"`).stdout
	invoke(t, letters, brokers, "replay", "-").expect(t, exitFailure, "still a bad record", "2 of 2")
	invoke(t, letters, brokers, "INSERT_WORDS=follow", "replay", "-", "--dry-run").expect(t, exitOK, "edges/0/1 would be replayed")
	invoke(t, letters, brokers, "INSERT_WORDS=follow", "replay", "-").expect(t, exitOK, "edges/0/0 skipped", "edges/0/1 replayed")
	if records := kafka.Ends("edges")[0]; records != 4 {
		t.Errorf("the topic has %d records", records)
	}
}
