package replay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"example.com/treeline/codec"
	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// Origin is where a record first stood.
type Origin struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (o Origin) String() string { return fmt.Sprintf("%s/%d/%d", o.Topic, o.Partition, o.Offset) }

// Letter is a dead letter, as a line of the file that a user corrects.
type Letter struct {
	Origin
	Cause string `json:"cause,omitempty"`
	// Value is the record's value: a JSON object, or any text as a string. Without it the original's is used.
	Value json.RawMessage `json:"value,omitempty"`
}

// bytes returns the value to produce, or nil for the original's.
func (l *Letter) bytes() []byte {
	var text string
	if json.Unmarshal(l.Value, &text) != nil {
		return l.Value
	}
	if text == "" {
		return nil
	}
	return []byte(text)
}

// List writes the letters of a dead-letter topic, one to a line.
func List(ctx context.Context, client *kafkaclient.Client, topic string, w io.Writer) error {
	out := bufio.NewWriter(w)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := consumer.ScanTopic(ctx, client, topic, func(record *consumer.Record) error { return lines.Encode(letterOf(record)) })
	return errors.Join(err, out.Flush())
}

func letterOf(record *consumer.Record) (letter Letter) {
	for _, header := range record.Headers() { // Treeline's come after the record's own
		text := string(header.Value)
		switch header.Key {
		case "topic":
			letter.Topic = text
		case "partition":
			letter.Partition, _ = strconv.Atoi(text)
		case "offset":
			letter.Offset, _ = strconv.ParseInt(text, 10, 64)
		case "cause":
			letter.Cause = text
		}
	}
	value := record.Value
	switch {
	case len(value) == 0 || value[0] == 0 || !utf8.Valid(value):
	case value[0] == '{' && json.Valid(value):
		letter.Value = value
	default:
		letter.Value, _ = json.Marshal(string(value))
	}
	return letter
}

// ReadLetters reads what [List] wrote. A letter may also spread over several lines, as jq prints it.
func ReadLetters(r io.Reader) ([]Letter, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	lines := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\uFEFF"))))
	var letters []Letter
	for {
		letter := Letter{Origin: Origin{Partition: -1, Offset: -1}}
		err := lines.Decode(&letter)
		switch {
		case errors.Is(err, io.EOF):
			return letters, nil
		case err != nil:
		case letter.Topic == "" || letter.Partition < 0 || letter.Offset < 0:
			err = errors.New(`it needs the "topic", "partition" and "offset" of its record`)
		case len(letter.Value) > codec.MaxRecordBytes:
			err = fmt.Errorf("its value has more than %d bytes", codec.MaxRecordBytes)
		}
		if err != nil {
			return nil, fmt.Errorf("letter %d: %w", len(letters)+1, err)
		}
		letters = append(letters, letter)
	}
}
