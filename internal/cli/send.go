package cli

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/files/edgefile"
	"example.com/treeline/kafkaclient"
)

func (a *app) sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "send FILE...",
		GroupID: groupFiles,
		Short:   "Produce the edges of files to the input topic",
		Long: `Send produces the edges of the FILEs, in order of time, to the first topic of TREELINE_KAFKA_TOPICS, which
it creates if need be. All events of one edge go to one partition. It reads every file
to its end first, so a malformed line leaves nothing sent. It is an idempotent producer:
an event is written once, even if a broker fails meanwhile.

Give it the settings of the service: it writes records that the service reads. Under
TREELINE_ROW_KEY it sends the rows themselves, so that later changes find them.

` + fileHelp,
		Example: `  treeline send edges.csv
  treeline send payments.txt.gz --weight 3 --time 4
  treeline send --nodes catalogue.csv
  echo "alice bob" | treeline send -`,
		Args: func(cmd *cobra.Command, paths []string) error {
			if nodes, _ := cmd.Flags().GetString("nodes"); nodes != "" {
				return nil
			}
			return cobra.MinimumNArgs(1)(cmd, paths)
		},
	}
	opts := fileFlags(cmd)
	cmd.RunE = a.action(func(ctx context.Context, paths []string) error { return a.send(ctx, paths, *opts) })
	return cmd
}

func (a *app) send(ctx context.Context, paths []string, opts edgefile.Options) error {
	client, err := connect.NewKafka(a.cfg)
	if err != nil {
		return usageError{err}
	}
	defer client.Close()
	file, err := tempFile()
	if err != nil {
		return err
	}
	defer file.Close()
	records := &spool{ReadWriter: bufio.NewReadWriter(bufio.NewReaderSize(file, 1<<20), bufio.NewWriterSize(file, 1<<20))}
	path := firstOf(paths, &opts)
	if err := a.spoolFile(ctx, path, opts, records); err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	if err := records.Flush(); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}

	sent, err := a.produce(ctx, client, records)
	if err != nil {
		if sent > 0 {
			a.log.Error("only some events were sent", "at_least", sent, "of", records.count)
		}
		return connect.KafkaError(a.cfg, err)
	}
	_, err = fmt.Fprintf(a.stdout, "sent %d events to %s\n", sent, a.cfg.KafkaTopics[0])
	return err
}

func (a *app) spoolFile(ctx context.Context, path string, opts edgefile.Options, records *spool) error {
	var spooling sync.Mutex // rows come on the reader's goroutine
	opts.AllowEmpty, opts.ForTopic = true, true
	opts.OnRow = func(key, value string) error {
		spooling.Lock()
		defer spooling.Unlock()
		return records.add([]byte(key), []byte(value))
	}
	file, err := a.openEdges(ctx, path, opts)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.cfg.Directed != a.cfg.Directed {
		a.log.Warn("the file is undirected, so the service needs " + config.Prefix + "DIRECTED=false")
	}
	if file.Export() != nil {
		a.log.Warn("of an export only the edges and attributes are sent; " + config.Prefix + "BOOTSTRAP_FILE restores its subset too")
	}
	encoder := codec.NewEncoder(codec.OptionsOf(file.cfg))
	return file.Each(func(batch []event.Event) error {
		spooling.Lock()
		defer spooling.Unlock()
		for _, e := range batch {
			if e.Op.IsControl() {
				continue
			}
			records.deletesNodes = records.deletesNodes || e.Op == event.DeleteNode
			key, value, err := encoder.Encode(e)
			if err == nil {
				err = records.add(key, value)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", file.Name(), err)
			}
		}
		return nil
	})
}

// produce sends the records in rounds, each to all partitions at once, and returns how many surely arrived.
func (a *app) produce(ctx context.Context, client *kafkaclient.Client, records *spool) (sent int64, err error) {
	name := a.cfg.KafkaTopics[0]
	topic, err := client.EnsureTopic(ctx, name, kafkaclient.DefaultCleanup)
	if err != nil {
		return 0, err
	}
	partitionOf := topic.Partitioner()
	// A file's history passes in moments. One partition could run further ahead of another than an expired sum is
	// remembered, and a node that returns would do so within the margin of its deletion.
	sumsExpire := a.cfg.Repeats == config.RepeatsSum && a.cfg.EdgeTTL > 0
	if (sumsExpire || records.deletesNodes) && len(topic.Leaders) > 1 {
		a.log.Info("sending to one partition, because deleted nodes and sums that expire depend on the order of all events")
		partitionOf = func([]byte) int { return 0 }
	}
	writers := make([]*kafkaclient.PartitionWriter, len(topic.Leaders))
	for partition := range writers {
		writers[partition] = client.NewPartitionWriter(name, partition)
		writers[partition].DuplicatesAreHarmless = a.cfg.Repeats != config.RepeatsSum
	}
	bar := a.newProgress("sending", false)
	defer bar.end()
	for sent < records.count {
		const roundBytes = 512 << 10 // under a broker's limit for one batch
		round, count := make([][]kafka.Message, len(topic.Leaders)), int64(0)
		for size := 0; size < roundBytes && sent+count < records.count; count++ {
			message, err := records.next()
			if err != nil {
				return sent, err
			}
			partition := partitionOf(message.Key)
			round[partition] = append(round[partition], message)
			size += len(message.Key) + len(message.Value)
		}
		var group errgroup.Group
		var written atomic.Int64
		for partition, messages := range round {
			group.Go(func() error {
				n, err := writers[partition].Write(ctx, messages)
				written.Add(int64(n))
				return err
			})
		}
		err := group.Wait()
		sent += written.Load()
		if err != nil {
			return sent, err
		}
		bar.show(sent, records.count)
	}
	return sent, nil
}

// spool holds records in a file until all the input has proved sound.
type spool struct {
	*bufio.ReadWriter
	count        int64
	deletesNodes bool
}

func (s *spool) add(key, value []byte) error {
	sizes := binary.LittleEndian.AppendUint32(s.AvailableBuffer(), uint32(len(key)))
	sizes = binary.LittleEndian.AppendUint32(sizes, uint32(len(value)))
	_, err := s.Write(append(append(sizes, key...), value...))
	s.count++
	return err
}

func (s *spool) next() (kafka.Message, error) {
	var sizes [8]byte
	if _, err := io.ReadFull(s, sizes[:]); err != nil {
		return kafka.Message{}, err
	}
	keySize := binary.LittleEndian.Uint32(sizes[:])
	record := make([]byte, keySize+binary.LittleEndian.Uint32(sizes[4:]))
	_, err := io.ReadFull(s, record)
	return kafka.Message{Key: record[:keySize], Value: record[keySize:]}, err
}
