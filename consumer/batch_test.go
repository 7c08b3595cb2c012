package consumer

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// encodeBatch makes a batch that spans the offsets from first to last, and has a record at each of those kept.
func encodeBatch(first, last int64, attributes int16, kept ...int64) []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: int32(last - first),
		FirstTimestamp: 100, MaxTimestamp: 900, NumRecords: int32(len(kept)),
	}
	for _, offset := range kept {
		record := kmsg.Record{OffsetDelta: int32(offset - first), TimestampDelta64: offset, Value: []byte("v"), Headers: []kmsg.Header{{Key: "h"}}}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	return seal(batch.AppendTo(nil))
}

func seal(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], castagnoli))
	return raw
}

func drain(raw []byte) (offsets, times []int64, next int64, err error) {
	batches, err := splitBatches(raw, nil)
	if err != nil {
		return nil, nil, 0, err
	}
	var p partition
	p.enqueue(batches, time.Time{})
	for err = p.advance(); err == nil && p.hasHead; err = p.advance() {
		offsets, times = append(offsets, p.head.Offset), append(times, p.head.Time)
		p.head.DeadLetter(errCorrupt)
		p.next++
	}
	return offsets, times, p.next, err
}

func TestHolesAndEmptyBatchesAreSteppedOver(t *testing.T) {
	whole := slices.Concat(encodeBatch(0, 4, 0), encodeBatch(5, 9, 0, 6, 8), encodeBatch(12, 12, control, 12),
		encodeBatch(13, 14, logAppendTime, 13), encodeBatch(15, 19, 0))
	cut := encodeBatch(20, 20, 0, 20)
	offsets, times, next, err := drain(append(whole, cut[:len(cut)-1]...))
	if err != nil || !slices.Equal(offsets, []int64{6, 8, 13}) || !slices.Equal(times, []int64{106, 108, 900}) || next != 20 {
		t.Errorf("read offsets %v at times %v, up to %d, with error %v", offsets, times, next, err)
	}
}

func TestACorruptBatchIsNotSkipped(t *testing.T) {
	raw := slices.Concat(encodeBatch(0, 0, 0, 0), encodeBatch(1, 1, 0, 1))
	raw[len(raw)-5] ^= 1
	if _, _, _, err := drain(raw); !errors.Is(err, errCorrupt) {
		t.Errorf("the error is %v", err)
	}
}

func TestQueuedBatchesDoNotHoldOnToTheAnswer(t *testing.T) {
	answer := make([]byte, fetchBytes)
	held := weak.Make(&answer[0])
	batches, err := splitBatches(append(answer[:0], encodeBatch(0, 0, 0, 0)...), nil)
	if runtime.GC(); err != nil || held.Value() != nil {
		t.Errorf("the answer is still in memory, or the error is %v", err)
	}
	runtime.KeepAlive(batches)
}

func FuzzBatch(f *testing.F) {
	f.Add(encodeBatch(5, 9, 0, 6, 8))
	f.Add(encodeBatch(0, 1, 1, 0))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) > 21 {
			raw = seal(slices.Clone(raw))
		}
		if offsets, _, _, _ := drain(raw); !slices.IsSorted(offsets) && !slices.Contains(offsets, 1<<63-1) {
			t.Errorf("offsets go back: %v", offsets)
		}
	})
}
