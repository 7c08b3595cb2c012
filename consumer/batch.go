package consumer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/event"
)

// MaxRecordBytes is the size of the largest record that is held in memory, once decompressed.
const MaxRecordBytes = 32 << 20

// Record is a committed record. It and its bytes are valid only during the call that it is passed to.
type Record struct {
	Topic      string
	Partition  int
	Offset     int64
	Time       int64 // Unix milliseconds, even if the producer wrote a smaller unit
	Key, Value []byte
	Oversize   bool // it is past MaxRecordBytes, and comes with no key, value or headers

	headers []byte
}

// DeadLetter is a copy of a record that could not be used, with the cause.
type DeadLetter struct {
	Topic     string   `json:"topic"`
	Partition int      `json:"partition"`
	Offset    int64    `json:"offset"`
	Key       []byte   `json:"key"`
	Value     []byte   `json:"value"`
	Headers   []Header `json:"headers,omitempty"`
	Oversize  bool     `json:"oversize,omitempty"`
	Cause     string   `json:"cause"`
}

// Header is a header of a record.
type Header struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// DeadLetter copies the record, so that it outlasts the call.
func (r *Record) DeadLetter(cause error) DeadLetter {
	return DeadLetter{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset,
		Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Headers: r.Headers(), Oversize: r.Oversize, Cause: cause.Error(),
	}
}

// Headers returns a copy of the record's headers.
func (r *Record) Headers() (headers []Header) {
	reader := kbin.Reader{Src: r.headers}
	for n := reader.Varint(); n > 0 && reader.Ok(); n-- {
		headers = append(headers, Header{Key: reader.VarintString(), Value: bytes.Clone(reader.VarintBytes())})
	}
	return headers
}

// Header returns the value of the record's first header with a key, or nil.
func (r *Record) Header(key string) []byte {
	reader := kbin.Reader{Src: r.headers}
	for n := reader.Varint(); n > 0 && reader.Ok(); n-- {
		name, value := reader.VarintBytes(), reader.VarintBytes()
		if string(name) == key {
			return value
		}
	}
	return nil
}

// The attributes of a record batch.
const (
	codecMask     = 0x07
	logAppendTime = 0x08
	transactional = 0x10
	control       = 0x20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errCorrupt = errors.New("a record batch is corrupt")
)

// splitBatches checks a partition's part of a fetch, and empties the batches that hold no committed data.
// They still count, as do those that compaction emptied: each says where the next one starts.
func splitBatches(raw []byte, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) ([]kmsg.RecordBatch, error) {
	const lengthAt, lengthEnd, magicAt, checkedFrom = 8, 12, 16, 21
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	// While a backlog is read, the new records of a quiet partition wait, and each would keep a whole answer in memory.
	raw = bytes.Clone(raw)
	aborting := map[int64]bool{}
	var batches []kmsg.RecordBatch
	for len(raw) > magicAt {
		size := lengthEnd + int(binary.BigEndian.Uint32(raw[lengthAt:]))
		if size > len(raw) {
			break // the broker cuts the last batch at the size limit
		}
		if raw[magicAt] != 2 {
			return nil, fmt.Errorf("records have format %d, and only that of Kafka 0.11 and later is read", raw[magicAt])
		}
		var batch kmsg.RecordBatch
		if batch.ReadFrom(raw[:size]) != nil || crc32.Checksum(raw[checkedFrom:size], castagnoli) != uint32(batch.CRC) {
			return nil, errCorrupt
		}
		for ; len(aborted) > 0 && aborted[0].FirstOffset < endOf(&batch); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		if batch.Attributes&control != 0 {
			delete(aborting, batch.ProducerID)
			batch.NumRecords = 0
		} else if batch.Attributes&transactional != 0 && aborting[batch.ProducerID] {
			batch.NumRecords = 0
		}
		batches = append(batches, batch)
		raw = raw[size:]
	}
	return batches, nil
}

func endOf(batch *kmsg.RecordBatch) int64 {
	return batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
}

// batchReader takes the records out of a batch one at a time, so that a small batch that expands greatly needs
// no more memory than its largest record. franz-go's ProcessFetchPartition expands a whole response at once.
type batchReader struct {
	decompressor io.ReadCloser
	decompressed *bufio.Reader
	buffer       []byte
}

// read uses up the first record of a batch that has one left.
func (r *batchReader) read(batch *kmsg.RecordBatch, into *Record) error {
	body, oversize, err := r.nextBytes(batch)
	batch.NumRecords--
	if batch.NumRecords == 0 || err != nil {
		r.close()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errCorrupt, err)
	}
	fields := kbin.Reader{Src: body}
	fields.Int8() // attributes, of which there are none
	into.Time = batch.FirstTimestamp + fields.Varlong()
	if batch.Attributes&logAppendTime != 0 {
		into.Time = batch.MaxTimestamp
	}
	into.Time = event.Millis(into.Time)
	into.Offset = batch.FirstOffset + int64(fields.Varint())
	into.Key, into.Value, into.headers, into.Oversize = nil, nil, nil, oversize
	if !oversize {
		into.Key, into.Value = fields.VarintBytes(), fields.VarintBytes()
		into.headers = fields.Src
	}
	if !fields.Ok() {
		return errCorrupt
	}
	return nil
}

// nextBytes returns the next record's bytes, or only the first few of one that is too large.
func (r *batchReader) nextBytes(batch *kmsg.RecordBatch) (body []byte, oversize bool, err error) {
	if batch.Attributes&codecMask == 0 {
		records := kbin.Reader{Src: batch.Records}
		body = records.VarintBytes()
		batch.Records = records.Src
		return body, len(body) > MaxRecordBytes, records.Complete()
	}
	if r.decompressor == nil {
		codec := compress.Compression(batch.Attributes & codecMask).Codec()
		if codec == nil {
			return nil, false, fmt.Errorf("unknown compression %d", batch.Attributes&codecMask)
		}
		r.decompressor = codec.NewReader(bytes.NewReader(batch.Records))
		if r.decompressed == nil {
			r.decompressed = bufio.NewReaderSize(nil, 16<<10)
		}
		r.decompressed.Reset(r.decompressor)
	}
	size, err := binary.ReadVarint(r.decompressed)
	if err != nil || size < 0 {
		return nil, false, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	const enoughForOffset = 16
	kept := int(size)
	oversize = size > MaxRecordBytes
	if oversize {
		kept = enoughForOffset
	}
	if cap(r.buffer) < kept || cap(r.buffer) > max(kept, 1<<20) {
		r.buffer = make([]byte, kept, kept+kept/4)
	}
	_, err = io.ReadFull(r.decompressed, r.buffer[:kept])
	if err == nil {
		_, err = r.decompressed.Discard(int(size) - kept)
	}
	return r.buffer[:kept], oversize, err
}

func (r *batchReader) close() {
	if r.decompressor != nil {
		_ = r.decompressor.Close() // it only returns buffers to a pool
		r.decompressor = nil
	}
}
