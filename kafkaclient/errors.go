package kafkaclient

import (
	"errors"
	"io"
	"net"
	"slices"
	"syscall"

	"github.com/segmentio/kafka-go"
)

var errNoBrokers = errors.New("no broker is listed")

// errorOf returns nil for the code 0.
func errorOf(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// Refused reports that the cluster denies a request for want of an ACL, or forbids a setting. No retry will change that.
func Refused(err error) bool {
	return isAny(err, kafka.TopicAuthorizationFailed, kafka.GroupAuthorizationFailed, kafka.ClusterAuthorizationFailed,
		kafka.InvalidSessionTimeout, kafka.InconsistentGroupProtocol, kafka.PolicyViolation, kafka.InvalidTopic)
}

// SASLFailed reports that a broker did not accept the credentials or the mechanism.
func SASLFailed(err error) bool {
	return isAny(err, kafka.SASLAuthenticationFailed, kafka.UnsupportedSASLMechanism, kafka.IllegalSASLState)
}

// Disconnected reports that a broker closed the connection.
func Disconnected(err error) bool { return isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET) }

func timedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
