// Package api is the query API over HTTP: who may ask, what a request may hold, and how much work goes on at once.
// Package query makes the answers, from the newest view that the loop has handed to [API.Serve].
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/consumer"
	"example.com/treeline/internal/compute/pool"
	"example.com/treeline/pipeline"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

// transferWithin bounds the time that a slow client may take to send a body, and again to read an answer.
const transferWithin = 5 * time.Second

var errNoPath = refuse(http.StatusNotFound, "", "there is no such path: /v1/openapi.json lists them")

// Engine is what the API asks of a [pipeline.Engine], from any goroutine.
type Engine interface {
	Workers() pool.Pool
	WakeLists()
	Hurry()
}

// Options is what the API works with. All fields are needed.
type Options struct {
	Config *config.Config
	Log    *slog.Logger
	// HasRead reports whether the member has fetched the records before some offsets.
	HasRead func(consumer.Offsets) bool
	// OnAnswer hears of each request for an operation, served or not. It must not block.
	OnAnswer func(operation string, status int, took time.Duration)
}

// API is safe for concurrent use.
type API struct {
	options    Options
	answerer   *query.Answerer
	states     states
	load       *load
	room       room
	operations []operation
}

// New returns an API that refuses every request until it has a view.
func New(options Options) *API {
	a := &API{options: options, answerer: query.New(options.Config), load: newLoad(options.Config.Workers)}
	a.states.newest.Store(&state{replaced: make(chan struct{})})
	a.operations = []operation{
		newOperation(a, "recommend", "What a node, a session or both will link to next.", needsLists, checkRecommend,
			func(v *pipeline.View, r *vectors.RecommendRequest, c query.Conditions, at vectors.Position) vectors.RecommendAnswer {
				answer := a.answerer.Recommend(v, r, c)
				answer.Position = at
				return answer
			}),
		newOperation(a, "similar", "The nodes that are most like a node, or like several together.", needsVectors, checkSimilar,
			func(v *pipeline.View, r *vectors.SimilarRequest, c query.Conditions, at vectors.Position) vectors.SimilarAnswer {
				answer := a.answerer.Similar(v, r, c)
				answer.Position = at
				return answer
			}),
		newOperation(a, "vectors", "The vectors of any nodes, all in one space.", needsSpace, checkVectors,
			func(v *pipeline.View, r *vectors.LookupRequest, _ query.Conditions, at vectors.Position) vectors.LookupAnswer {
				answer := query.Vectors(v, r.IDs)
				answer.Position = at
				return answer
			}),
		newOperation(a, "pairs", "What the graph says of pairs of nodes, as features for a model.", needsGraph, checkPairs,
			func(v *pipeline.View, r *vectors.PairsRequest, _ query.Conditions, at vectors.Position) vectors.PairsAnswer {
				answer := a.answerer.Pairs(v, r.Pairs)
				answer.Position = at
				return answer
			}),
	}
	return a
}

// Answerer returns the one that the API uses.
func (a *API) Answerer() *query.Answerer { return a.answerer }

// operation is one path under /v1.
type operation struct {
	name, summary   string
	request, answer any // zero values, for their types
	// run takes a body that is admitted, and returns the answer's.
	run func(ctx context.Context, t *ticket, body []byte) ([]byte, error)
}

// newOperation joins the steps of a request: parse, wait for a view, and compute.
func newOperation[Request, Answer any](
	a *API, name, summary string, needs need,
	check func(*Request) (checked, error), answer func(*pipeline.View, *Request, query.Conditions, vectors.Position) Answer,
) operation {
	run := func(ctx context.Context, t *ticket, body []byte) (encoded []byte, err error) {
		var request Request
		var c checked
		err = a.load.parse(ctx, len(body), func() (err error) {
			c, err = parse(body, &request, check, a.options.Config)
			return err
		})
		if err == nil {
			err = a.await(ctx, t, consumer.Offsets(c.after), needs)
		}
		if err != nil {
			return nil, err
		}
		err = a.load.compute(ctx, func() error {
			s := a.states.newest.Load()
			if needs == needsSpace && s.View.Facts().Space == "" {
				return refuse(http.StatusServiceUnavailable, "", "this member's vectors do not fit the published space at present")
			}
			defer func(began time.Time) { a.room.note(s.Engine.Workers(), time.Since(began)) }(time.Now())
			defer s.Engine.Workers().Hold(1)()
			encoded, err = json.Marshal(answer(s.View, &request, c.conditions, vectors.Position{Offsets: vectors.Offsets(s.offsets(needs))}))
			return err
		})
		return encoded, err
	}
	return operation{name, summary, *new(Request), *new(Answer), run}
}

// handler serves /v1 to those whom admit lets in.
func (a *API) handler(admit func(*http.Request) error) http.Handler {
	document := a.document()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		i := slices.IndexFunc(a.operations, func(o operation) bool { return r.URL.Path == "/v1/"+o.name })
		var t ticket
		defer t.release()
		var body []byte
		_ = http.NewResponseController(w).SetReadDeadline(began.Add(transferWithin))
		err := admit(r)
		switch {
		case err != nil:
		case i >= 0:
			if err = needMethod(w, r, http.MethodPost); err == nil {
				body, err = a.run(&a.operations[i], &t, w, r)
			}
		case r.URL.Path == "/v1/openapi.json":
			body, err = document(), needMethod(w, r, http.MethodGet)
		default:
			err = errNoPath
		}
		status := a.write(w, body, err)
		if i >= 0 {
			a.options.OnAnswer(a.operations[i].name, status, time.Since(began))
		}
	})
}

func needMethod(w http.ResponseWriter, r *http.Request, method string) error {
	if r.Method == method {
		return nil
	}
	w.Header().Set("Allow", method)
	return refuse(http.StatusMethodNotAllowed, "", "this path takes only %s", method)
}

func (a *API) run(o *operation, t *ticket, w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > mostBodyBytes {
		return nil, errLongBody
	}
	if !a.load.admit(t) {
		return nil, errBusy
	}
	body, err := readBody(t, http.MaxBytesReader(w, r.Body, mostBodyBytes))
	if err != nil {
		return nil, err
	}
	// The server goes on reading, to notice a client that has left, and would take the deadline for that.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	if body, err = o.run(r.Context(), t, body); err == nil && !t.cover(len(body)) {
		return nil, errBusy
	}
	return body, err
}

// write sends a body, or else the error, and returns the status.
func (a *API) write(w http.ResponseWriter, body []byte, err error) (status int) {
	header := w.Header()
	status = http.StatusOK
	if err != nil {
		refusal, expected := errors.AsType[*vectors.Refusal](err)
		if !expected {
			a.options.Log.Error("a query failed", "error", err)
			refusal = &vectors.Refusal{Status: http.StatusInternalServerError, Message: "the query failed, and the log says why"}
		}
		status = refusal.Status
		body, _ = json.Marshal(refusal) // it is only text
	}
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", fmt.Sprint(len(body)+1))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferWithin))
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write([]byte{'\n'})
	return status
}

// refuse returns an error that names a field of the request, unless that is empty.
func refuse(status int, field, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if field != "" {
		message = field + ": " + message
	}
	return &vectors.Refusal{Status: status, Field: field, Message: message}
}
