package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// parquet-go allocates whatever a file's metadata claims, so the claims are checked first.
const (
	maxFooterBytes = 64 << 20
	maxPageBytes   = 256 << 20 // packed or unpacked
	maxPageValues  = 32 << 20
	maxListItems   = 1 << 20 // such as row groups, or columns
	maxDepth       = 100     // of the schema, and of the metadata's own structures
)

var (
	errLargePage = fmt.Errorf("a page is past the limit of %d MiB or %d values: write the file with smaller pages", maxPageBytes>>20, maxPageValues)
	errTooDeep   = fmt.Errorf("the Parquet file is nested deeper than the limit of %d", maxDepth)
)

func checkFooter(file *io.SectionReader) error {
	var tail [8]byte
	if _, err := file.ReadAt(tail[:], file.Size()-8); err != nil || string(tail[4:]) != Magic {
		return damaged("it has no footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if size > maxFooterBytes {
		return fmt.Errorf("the Parquet footer has %d bytes, and the limit is %d", size, maxFooterBytes)
	}
	var footer format.FileMetaData
	if _, err := decode(file, file.Size()-8-size, &footer); err != nil {
		return err
	}
	var unseen []int32 // children of each group that the present element is in
	for _, element := range footer.Schema {
		if len(unseen) > 0 {
			unseen[len(unseen)-1]--
		}
		unseen = append(unseen, element.NumChildren.V)
		if len(unseen) > maxDepth {
			return errTooDeep
		}
		for len(unseen) > 0 && unseen[len(unseen)-1] <= 0 {
			unseen = unseen[:len(unseen)-1]
		}
	}
	return nil
}

// checkSingle refuses files that were joined end to end, of which only the last footer would be read. They are looked
// for only if the footer leaves room for another file.
func checkSingle(file *io.SectionReader, footer *format.FileMetaData) error {
	var tail [4]byte
	_, _ = file.ReadAt(tail[:], file.Size()-8) // checkFooter has read it
	left := file.Size() - 12 - int64(binary.LittleEndian.Uint32(tail[:]))
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			left -= chunk.MetaData.TotalCompressedSize + int64(chunk.OffsetIndexLength) + int64(chunk.ColumnIndexLength)
		}
	}
	const joint, blockBytes = Magic + Magic + "\x15", 1 << 20
	block := make([]byte, min(blockBytes+int64(len(joint)), file.Size()))
	for offset := int64(0); left > 0 && offset < file.Size(); offset += blockBytes {
		if n, _ := file.ReadAt(block, offset); bytes.Contains(block[:n], []byte(joint)) {
			return errors.New("it is several Parquet files joined end to end: give their folder, or each of them, instead")
		}
	}
	return nil
}

func checkPages(file *io.SectionReader, chunk *format.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	for offset := start; offset-start < chunk.TotalCompressedSize; {
		var page format.PageHeader
		length, err := decode(file, offset, &page)
		if err != nil {
			return err
		}
		values := max(uint32(page.DataPageHeader.V.NumValues), uint32(page.DataPageHeaderV2.V.NumValues), uint32(page.DictionaryPageHeader.V.NumValues))
		if max(uint32(page.CompressedPageSize), uint32(page.UncompressedPageSize)) > maxPageBytes || values > maxPageValues {
			return errLargePage
		}
		offset += length + int64(page.CompressedPageSize)
	}
	return nil
}

// decode reads the Thrift structure at an offset, and returns its length.
func decode(file *io.SectionReader, offset int64, into any) (int64, error) {
	var protocol thrift.CompactProtocol
	section := io.NewSectionReader(file, offset, maxFooterBytes)
	buffered := bufio.NewReader(section)
	if err := skip(protocol.NewReader(buffered), buffered, thrift.STRUCT, 0); err != nil {
		return 0, damaged(err)
	}
	read, _ := section.Seek(0, io.SeekCurrent) // a section's own position cannot fail
	length := read - int64(buffered.Buffered())
	buffered.Reset(io.NewSectionReader(file, offset, length))
	if err := thrift.NewDecoder(protocol.NewReader(buffered)).Decode(into); err != nil {
		return 0, damaged(err)
	}
	return length, nil
}

// skip passes over a value without allocating, which shows that all the items and bytes that it announces are there.
func skip(r thrift.Reader, buffered *bufio.Reader, kind thrift.Type, depth int) (err error) {
	if depth > maxDepth {
		return errTooDeep
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		var length int
		length, err = r.ReadLength()
		if err == nil {
			_, err = buffered.Discard(length)
		}
	case thrift.LIST:
		var list thrift.List
		list, err = r.ReadList()
		if list.Size > maxListItems {
			return fmt.Errorf("a list in its metadata is past the limit of %d items", maxListItems)
		}
		for i := int32(0); i < list.Size && err == nil; i++ {
			err = skip(r, buffered, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			field, err = r.ReadField()
			if err != nil || field.Type == thrift.STOP {
				break
			}
			if field.Type != thrift.TRUE && field.Type != thrift.FALSE { // a boolean field's type is its value
				err = skip(r, buffered, field.Type, depth+1)
			}
		}
	default:
		err = errors.New("its metadata holds an unknown type")
	}
	return err
}
