package connect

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

// Exchange sends a request over kafka-go's connections, but encodes it with kmsg, in the newest version up to
// newest that the broker knows. kafka-go's own messages stop short of topic ids, answer metadata requests from a
// cache, and hide where a record batch ends.
func (k *Kafka) Exchange(ctx context.Context, broker int32, request kmsg.Request, newest int16) (kmsg.Response, error) {
	known, err := k.newestVersion(ctx, broker, request.Key())
	if err != nil {
		return nil, err
	}
	request.SetVersion(min(known, newest))
	response, err := k.roundTrip(ctx, broker, request)
	if err != nil {
		k.versions.Delete(broker) // it may come back as another release
	}
	return response, err
}

func (k *Kafka) newestVersion(ctx context.Context, broker int32, key int16) (int16, error) {
	versions, ok := k.versions.Load(broker)
	if !ok {
		var err error
		if versions, err = k.roundTrip(ctx, broker, kmsg.NewPtrApiVersionsRequest()); err != nil {
			return 0, err
		}
		k.versions.Store(broker, versions)
	}
	for _, api := range versions.(*kmsg.ApiVersionsResponse).ApiKeys {
		if api.ApiKey == key {
			return api.MaxVersion, nil
		}
	}
	return 0, fmt.Errorf("%s: %w", kmsg.NameForKey(key), kafka.UnsupportedVersion)
}

func (k *Kafka) roundTrip(ctx context.Context, broker int32, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ctx, login := watchLogin(ctx)
	message := &exchange{broker: broker, request: request, response: request.ResponseKind()}
	if _, err := k.transport.RoundTrip(ctx, k.Client.Addr, message); err != nil {
		return nil, login.explain(err)
	}
	return message.response, nil
}

// exchange is a kafka-go message that routes and encodes itself.
type exchange struct {
	broker   int32
	request  kmsg.Request
	response kmsg.Response
}

var (
	_ protocol.BrokerMessage = (*exchange)(nil)
	_ protocol.RawExchanger  = (*exchange)(nil)
)

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive // kafka-go's spelling

func (e *exchange) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: e.broker}, nil
}

func (*exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	if _, err := conn.Write(formatter.AppendRequest(nil, e.request, 0)); err != nil {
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
	if e.response.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return e, e.response.ReadFrom(body.Src)
}
