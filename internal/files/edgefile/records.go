package edgefile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/files/timesort"
)

// records reads JSON objects, and the rows of a table that has WHERE, ROW_KEY or expressions, as the service would.
type records struct {
	decoder *codec.Decoder
	owner   *file // the part whose settings the decoder has
	events  []event.Event
	rowKey  string
	Summary

	// What a change to a row does depends on those before it, so changes are put in order before they are decoded.
	areChanges bool
	hasRemoved bool
	sorter     timesort.Sorter
	files      []*lines // the sorted changes name their place by these
}

// addRecord takes an object, and the fault of a value in it that could not be respelled.
func (b *batcher) addRecord(object string, line int, fault error) error {
	r := &b.records
	if r.owner != b.part {
		if err := b.takeSettings(object); err != nil {
			return err
		}
	}
	if !r.areChanges && fault == nil {
		return b.decode(object, 0)
	}
	time, _, isSkipped := r.decoder.Glance(object)
	if fault != nil && !isSkipped {
		return fault
	}
	if !r.areChanges {
		return b.decode(object, 0)
	}
	b.buffer = fmt.Appendf(b.buffer[:0], "%d %d %s", len(r.files)-1, line, object)
	return r.sorter.Add(time, b.buffer)
}

// takeSettings starts on a part. One decoder serves all parts that it can.
func (b *batcher) takeSettings(first string) error {
	r, last, part := &b.records, b.records.owner, b.part
	r.owner, r.files = part, append(r.files, &lines{name: part.name, unit: part.unit})
	switch {
	case last != nil && reflect.DeepEqual(last.own, part.own):
		return nil
	case r.areChanges:
		return errors.New("its fields are not those of the file before it")
	}
	if err := r.summarize(); err != nil {
		return err
	}
	options := part.settings.Options
	options.Records, options.PlainTopics, options.Bootstrapped = part.own, 1, false
	options.OnRow = func(key string) { r.rowKey = key }
	options.IsSet = func(setting string) bool { return part.mustHave[setting] }
	r.decoder = codec.NewDecoder(options)
	_, r.areChanges, _ = r.decoder.Glance(first)
	return nil
}

// decode passes on a record's events. changed is its time if it is a change to a row.
func (b *batcher) decode(object string, changed int64) (err error) {
	r := &b.records
	r.rowKey = ""
	r.events, err = r.decoder.Decode(r.events[:0], codec.Record{Value: []byte(object)})
	if onRow := b.part.opts.OnRow; err == nil && onRow != nil && r.rowKey != "" && r.owner.own.RowKey != "" {
		return r.forward(object, onRow)
	}
	for i := 0; err == nil && i < len(r.events); i++ {
		// Until something is removed, rows may be of a snapshot, and their own times are all that tell their history.
		e := &r.events[i]
		if r.hasRemoved = r.hasRemoved || e.Op != event.Insert; r.hasRemoved && b.part.opts.DatesChanges && changed != 0 && changed != e.Time {
			err = b.emit(&event.Event{Op: event.Known, Time: changed})
		}
		err = cmp.Or(err, b.add(e))
	}
	return err
}

// forward gives a row's record the fields that the settings name, where the file has them under other names.
func (r *records) forward(object string, use func(key, value string) error) error {
	own, named := pathsOf(&r.owner.own), pathsOf(&r.owner.settings.Records)
	for i := range own {
		if *own[i] != *named[i] && config.IsExpression(*named[i]) {
			return fmt.Errorf("a flag cannot take the place of %s%s, since the service reads the rows", config.Prefix, fieldSettings[i])
		}
		if *own[i] != *named[i] {
			object = withMember(object, *named[i], cmp.Or(gjson.Get(object, *own[i]).Raw, "null"))
		}
	}
	return use(r.rowKey, object)
}

func (b *batcher) finishRecords() error {
	r := &b.records
	b.inOrder = true
	err := r.sorter.Each(func(time int64, data string) error {
		parts := strings.SplitN(data, " ", 3)
		if err := cmp.Or(b.ctx.Err(), b.decode(parts[2], time)); err != nil {
			file, _ := strconv.Atoi(parts[0])
			line, _ := strconv.Atoi(parts[1])
			return r.files[file].at(line, err)
		}
		return nil
	})
	return cmp.Or(err, r.summarize())
}

// summarize takes what the decoder has learned of the records as a whole.
func (r *records) summarize() error {
	if r.decoder == nil {
		return nil
	}
	counts := r.decoder.TakeCounts()
	r.Ignored, r.Skipped = r.Ignored+int(counts.Ignored), r.Skipped+int(counts.Skipped)
	r.Warnings = append(r.Warnings, r.decoder.TakeWarnings()...)
	for _, missing := range r.decoder.MissingFields() {
		return r.files[0].at(0, missing)
	}
	return nil
}
