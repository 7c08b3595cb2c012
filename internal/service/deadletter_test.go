package service_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func headersOf(r *kgo.Record) map[string]string {
	headers := map[string]string{}
	for _, header := range r.Headers {
		headers[header.Key] = string(header.Value)
	}
	return headers
}

func TestBadRecordsAreDeadLetteredWholeAndOnce(t *testing.T) {
	d := newDeployment(t)
	bad := [][2]string{
		{`{"src":"a",`, "JSON"}, {"{\"src\":\"\xff\",\"dst\":\"b\"}", "UTF-8"}, {`{"src":"a"}`, "dst"}, {`{"src":"","dst":"b"}`, "empty"},
		{`{"src":"a","dst":"b","op":"merge"}`, "merge"}, {`{"src":"a","dst":"b","weight":-1}`, "weight"},
		{`{"src":"a","dst":"b","weight":1e999}`, "weight"}, {strings.Repeat("[", 200000), ""}, {"\x00\x00\x00\x00\x07\x02a\x02b", "Avro"},
	}
	m := d.start(nil)
	for i, record := range bad {
		d.sendRaw(fmt.Sprintf(`{"src":%d,"dst":%d}`, i, i+1))
		d.Kafka.Produce(&kgo.Record{Topic: "edges", Key: []byte{0xfe, byte(i)}, Value: []byte(record[0]), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}})
	}
	d.expect(path(0, len(bad)))
	m.await(service.Leader)
	_, metrics := m.get("/metrics")
	holds(t, metrics, fmt.Sprintf("treeline_dead_letters_total %d\n", len(bad)))

	m.stop()
	d.start(nil).await(service.Leader) // it replays them all
	letters := d.deadLetters()
	if len(letters) != len(bad) {
		t.Fatalf("%d records became dead letters, want %d", len(letters), len(bad))
	}
	for i, letter := range letters {
		headers := headersOf(letter)
		if string(letter.Value) != bad[i][0] || !bytes.Equal(letter.Key, []byte{0xfe, byte(i)}) || headers["trace"] != "t" ||
			headers["topic"] != "edges" || headers["partition"] != "0" || headers["offset"] != strconv.Itoa(2*i+1) || headers["cause"] == "" {
			t.Errorf("letter %d is %.40q with %v", i, letter.Value, headers)
		}
		holds(t, headers["cause"], bad[i][1])
	}
}

func TestARecordTooLargeForTheDeadLetterTopicLeavesANote(t *testing.T) {
	d := newDeployment(t)
	testbed.Must(t, d.Kafka.CreateTopic(d.Topic("dead-letters"), 1, map[string]string{"max.message.bytes": "2000"}))
	d.sendRaw("first", strings.Repeat("x", 50000), "third", `{"src":0,"dst":1}`)
	d.start(nil)
	d.expect(path(0, 1))
	letters := d.deadLetters()
	if len(letters) != 3 || string(letters[0].Value) != "first" || string(letters[2].Value) != "third" {
		t.Fatalf("the letters are %v", letters)
	}
	if headers := headersOf(letters[1]); len(letters[1].Value) != 0 || headers["offset"] != "1" || headers["omitted"] == "" {
		t.Errorf("the note has %v", headers)
	}
}

func TestLettersThatALeaderCouldNotWriteAreNotLost(t *testing.T) {
	for _, successor := range []string{"a standby", "its checkpoint"} {
		t.Run(successor, func(t *testing.T) {
			d := newDeployment(t)
			leader := d.start(nil)
			leader.await(service.Leader)
			fault := d.Kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: d.Topic("dead-letters"), Err: kerr.NotEnoughReplicas, Count: -1})
			d.sendRaw("bad", `{"src":0,"dst":1}`)
			leader.awaitMetric("treeline_records_total 2")
			leader.awaitUnready(d.Topic("dead-letters"))
			if successor == "a standby" {
				d.start(nil).await(service.Standby)
			}
			leader.stop()
			if offset := d.Meta().Offsets()["edges"][0]; offset != 0 {
				t.Fatalf("meta has passed a letter that is not written, to offset %d", offset)
			}
			d.deleteHistory()
			fault.Remove()
			if successor == "its checkpoint" {
				d.restart(leader, nil)
			}
			d.expect(path(0, 1))
			if letters := d.deadLetters(); len(letters) != 1 || string(letters[0].Value) != "bad" {
				t.Errorf("the letters are %v", letters)
			}
		})
	}
}

func TestMoreBadRecordsThanTheQueueHolds(t *testing.T) {
	d := newDeployment(t)
	const count = 400
	for range count / 10 {
		var values []string
		for range 10 {
			values = append(values, strings.Repeat("x", 90000))
		}
		d.sendRaw(values...)
	}
	m := d.start(nil)
	d.Await()
	m.awaitUnready("nearly every record")
	if letters := d.deadLetters(); len(letters) != count {
		t.Errorf("%d records became dead letters, want %d", len(letters), count)
	}
	d.Send(path(0, 20)...)
	d.expect(path(0, 20))
	m.await(service.Leader)
}

func TestWithNoTopicsOfItsOwn(t *testing.T) {
	d := newDeployment(t)
	d.sendRaw("bad", `{"src":0,"dst":1}`)
	m := d.start(settings{"OUTPUT_TOPIC": "none", "CONTROL_TOPIC": "none", "DEAD_LETTER_TOPIC": "none"})
	before := d.expect(path(0, 1))
	holds(t, m.log.String(), `skipped a bad record" topic=edges partition=0 offset=0`)
	testbed.Must(t, d.Redis.FlushAll(t.Context()).Err())
	if after := d.expect(path(0, 1)); after["space"] != before["space"] || after.Int("version") <= before.Int("version") {
		t.Errorf("meta went from %v to %v", before, after)
	}
	for _, topic := range []string{d.Topic("embeddings"), d.Topic("control"), d.Topic("dead-letters"), "none"} {
		if d.Kafka.TopicInfo(topic) != nil {
			t.Errorf("topic %s was created", topic)
		}
	}
}
