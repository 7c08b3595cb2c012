package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/treeline/codec"
	"example.com/treeline/event"
)

const requestTimeout = 10 * time.Second

var (
	errNoFraming = errors.New("the record does not start with a schema's id")
	errNotFound  = errors.New("the schema registry does not know it")
	errTooLarge  = fmt.Errorf("with its references it is past the limit of %d bytes or %d schemas", MaxSchemaBytes, MaxReferences)

	// ErrDenied is wrapped in the temporary error of a request that the registry did not allow.
	ErrDenied = errors.New("the schema registry refuses the credentials")
	// errForbidden is the refusal of a user whom the registry knows.
	errForbidden = fmt.Errorf("%w: status %d", ErrDenied, http.StatusForbidden)
)

func isNotFound(err error) bool { return errors.Is(err, errNotFound) }

// schema is the text of a schema, last, after all that it refers to in the order of their dependencies.
type schema struct {
	kind  sr.SchemaType
	files []file
	bytes int
}

type file struct{ name, text string }

type client struct {
	ctx     context.Context
	servers []*sr.Client
	current int
	knownID int // of the last schema that the registry gave

	signsIn bool
	opened  map[string]bool // the subjects that a schema was read under
}

func newClient(ctx context.Context, options Options) (*client, error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("the schema registry has no URL")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: options.TLS, IdleConnTimeout: time.Minute}
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	signIn := func(request *http.Request) error {
		if options.Username != "" && options.Password != nil {
			request.SetBasicAuth(options.Username, options.Password())
		}
		return nil
	}
	c := &client{ctx: ctx, signsIn: options.Username != "", opened: map[string]bool{}}
	for _, url := range options.URLs {
		server, err := sr.NewClient(sr.URLs(url), sr.UserAgent("treeline"), sr.PreReq(signIn),
			sr.HTTPClient(&http.Client{Transport: boundedBodies{transport}, Timeout: requestTimeout}))
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, server)
	}
	return c, nil
}

// boundedBodies cuts off an answer that is longer than any schema within the limit, however it is escaped.
type boundedBodies struct{ http.RoundTripper }

func (b boundedBodies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, 8*MaxSchemaBytes)
	}
	return response, err
}

// fetch sends the subject, by which a registry finds the context that the id belongs to.
func (c *client) fetch(subject string, id int32) (schema, error) {
	var found sr.SubjectSchema
	root, err := c.get(func(server *sr.Client) (sr.Schema, error) {
		found = sr.SubjectSchema{}
		err := server.Do(sr.WithParams(c.ctx, sr.Subject(subject)), http.MethodGet, fmt.Sprint("/schemas/ids/", id), nil, &found)
		return found.Schema, err
	})
	if err != nil {
		return schema{}, err
	}
	c.knownID, c.opened[subject] = int(id), true
	s := schema{kind: root.Type}
	err = c.addFiles(&s, "", found.Subject, root, map[string]bool{})
	return s, err
}

// unknownOrDenied tells a schema that does not exist from one that this user may not read. Karapace answers 40403 for
// both, and Redpanda 403. The right to read the topic's own subject decides.
func (c *client) unknownOrDenied(subject string, id int32, err error) error {
	const highestID = 1 << 24 // registries count up from 1 or 100,001, so past this the bytes are no id
	mayHide := isNotFound(err) && c.signsIn && !c.opened[subject] && id < highestID
	if !mayHide && !errors.Is(err, errForbidden) {
		return err
	}
	_, probe := c.version(subject, -1)
	switch {
	case probe == nil:
		return errNotFound
	case isNotFound(probe) && mayHide:
		return codec.Temporary(fmt.Errorf("%w, or has neither this schema nor the subject %s: let the user read that subject, and register it if it is missing", ErrDenied, event.Quote(subject)))
	case mayHide:
		return probe
	}
	return err
}

// version fetches one of a subject, or with -1 its latest.
func (c *client) version(subject string, version int) (sr.Schema, error) {
	return c.get(func(server *sr.Client) (sr.Schema, error) {
		found, err := server.SchemaByVersion(sr.WithParams(c.ctx, sr.ShowDeleted), subject, version)
		return found.Schema, err
	})
}

// inContextOf qualifies a reference's subject as its parent's is, which is like ":.staging:edges-value".
func inContextOf(parent, subject string) string {
	name, _, qualified := strings.Cut(strings.TrimPrefix(parent, ":"), ":")
	if !qualified || !strings.HasPrefix(parent, ":.") || strings.HasPrefix(subject, ":.") {
		return subject
	}
	return ":" + name + ":" + subject
}

func (c *client) addFiles(s *schema, name, subject string, text sr.Schema, seen map[string]bool) error {
	s.bytes += len(text.Schema)
	if s.bytes > MaxSchemaBytes || len(seen) > MaxReferences {
		return errTooLarge
	}
	for _, ref := range text.References {
		if seen[ref.Name] {
			continue
		}
		seen[ref.Name] = true
		if ref.Subject == "" || ref.Subject == "." || ref.Subject == ".." {
			return fmt.Errorf("its reference %s names no subject", event.Quote(ref.Name))
		}
		ref.Subject = inContextOf(subject, ref.Subject)
		referred, err := c.version(ref.Subject, ref.Version)
		if errors.Is(err, errForbidden) || isNotFound(err) && c.signsIn { // a registry keeps what is referred to
			err = codec.Temporary(fmt.Errorf("%w: let the user read that subject", ErrDenied))
		}
		if err != nil {
			return fmt.Errorf("version %d of %s, which it refers to: %w", ref.Version, event.Quote(ref.Subject), err)
		}
		if err := c.addFiles(s, ref.Name, ref.Subject, referred, seen); err != nil {
			return err
		}
	}
	s.files = append(s.files, file{name, text.Schema})
	return nil
}

// get asks each server in turn. A schema is unknown only if all of them say so, since one may lag behind.
func (c *client) get(request func(*sr.Client) (sr.Schema, error)) (found sr.Schema, err error) {
	for range c.servers {
		server := c.servers[c.current]
		found, failure := request(server)
		if failure == nil && found.Schema != "" {
			return found, nil
		}
		failure = c.classify(server, failure)
		if !codec.IsTemporary(err) {
			err = failure
		}
		c.current = (c.current + 1) % len(c.servers)
	}
	return sr.Schema{}, err
}

// classify takes a failure for temporary unless it comes from the registry itself and is about the schema.
func (c *client) classify(server *sr.Client, err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return errTooLarge
	}
	response, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case err == nil:
		return codec.Temporary(errors.New("the schema registry's answer holds no schema"))
	case !answered:
		return codec.Temporary(fmt.Errorf("the schema registry cannot be reached: %w", err))
	case response.StatusCode == http.StatusForbidden:
		return codec.Temporary(fmt.Errorf("%w for %s", errForbidden, response.URL))
	case response.StatusCode == http.StatusUnauthorized:
		return codec.Temporary(fmt.Errorf("%w: status %d for %s", ErrDenied, response.StatusCode, response.URL))
	case response.ErrorCode/100 == http.StatusNotFound, response.ErrorCode/100 == http.StatusUnprocessableEntity:
		return errNotFound
	case response.StatusCode == http.StatusNotFound && c.knownID != 0:
		// A proxy with no registry behind it says 404 too, but then for every schema.
		if _, err := server.SchemaByID(c.ctx, c.knownID); err == nil {
			return errNotFound
		}
	}
	return codec.Temporary(fmt.Errorf("the schema registry answers %s with status %d: %s", response.URL, response.StatusCode, event.Quote(string(response.Raw))))
}

// ping passes if the user is shown any subject. Listing them can be a right of its own, so it then asks for the first
// schema, which needs no other right than reading records does.
func (c *client) ping() error {
	if subjects, err := c.servers[c.current].Subjects(c.ctx); err == nil && len(subjects) > 0 {
		return nil
	}
	_, err := c.get(func(server *sr.Client) (sr.Schema, error) { return server.SchemaByID(c.ctx, 1) })
	switch {
	case isNotFound(err) && c.signsIn:
		return codec.Temporary(fmt.Errorf("%w, or is empty: it shows this user no subject", ErrDenied))
	case codec.IsTemporary(err):
		return err
	}
	return nil
}
