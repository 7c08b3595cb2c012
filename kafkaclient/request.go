package kafkaclient

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AnyBroker stands for a broker's id where any will do.
const AnyBroker = -1

// Request sends a request over kafka-go's connections, but encodes it with kmsg, in the newest version up to
// newest that the broker knows. kafka-go's own messages stop short of topic ids, answer metadata requests from a
// cache, and hide where a record batch ends.
func (c *Client) Request(ctx context.Context, broker int32, request kmsg.Request, newest int16) (kmsg.Response, error) {
	known, err := c.newestVersion(ctx, broker, request.Key())
	if err != nil {
		return nil, err
	}
	request.SetVersion(min(known, newest))
	response, err := c.roundTrip(ctx, broker, request)
	if err != nil {
		c.versions.Delete(broker) // it may come back as another release
	}
	return response, err
}

func (c *Client) newestVersion(ctx context.Context, broker int32, key int16) (int16, error) {
	versions, ok := c.versions.Load(broker)
	if !ok {
		var err error
		if versions, err = c.roundTrip(ctx, broker, kmsg.NewPtrApiVersionsRequest()); err != nil {
			return 0, err
		}
		c.versions.Store(broker, versions)
	}
	return maxVersion(versions.(*kmsg.ApiVersionsResponse), key)
}

func maxVersion(versions *kmsg.ApiVersionsResponse, key int16) (int16, error) {
	for _, api := range versions.ApiKeys {
		if api.ApiKey == key {
			return api.MaxVersion, nil
		}
	}
	return 0, fmt.Errorf("%s: %w", kmsg.NameForKey(key), kafka.UnsupportedVersion)
}

func (c *Client) roundTrip(ctx context.Context, broker int32, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message := &rawMessage{broker: broker, request: request}
	if _, err := c.transport.RoundTrip(ctx, c.client.Addr, message); err != nil {
		return nil, err
	}
	return message.response, nil
}

// rawMessage is a kafka-go message that routes and encodes itself.
type rawMessage struct {
	broker   int32
	request  kmsg.Request
	response kmsg.Response
}

var (
	_ protocol.BrokerMessage = (*rawMessage)(nil)
	_ protocol.RawExchanger  = (*rawMessage)(nil)
)

func (e *rawMessage) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive // kafka-go's spelling

func (e *rawMessage) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: e.broker}, nil
}

func (*rawMessage) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *rawMessage) RawExchange(conn io.ReadWriter) (_ protocol.Message, err error) {
	e.response, err = exchange(conn, e.request)
	return e, err
}

// exchange sends one request and reads its response.
func exchange(conn io.ReadWriter, request kmsg.Request) (kmsg.Response, error) {
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	if _, err := conn.Write(formatter.AppendRequest(nil, request, 0)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size >= 1<<30 {
		return nil, fmt.Errorf("an answer of %d bytes is not Kafka's", size)
	}
	body := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(conn, body.Src); err != nil {
		return nil, err
	}
	body.Int32() // the correlation id: a connection carries one request at a time
	response := request.ResponseKind()
	if response.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return response, response.ReadFrom(body.Src)
}
