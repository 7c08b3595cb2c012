package vectors

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Client calls the query API of any member. It is safe for concurrent use. A request that is not served gives a [*Refusal].
type Client struct {
	URL string // such as http://treeline:8081
	Key string // one of TREELINE_API_KEY; TREELINE_HTTP_ADDR needs none
	// HTTP is http.DefaultClient if it is nil. That keeps only two idle connections, which is few for a busy caller.
	HTTP *http.Client
}

// Recommend asks what a node, a session or both will link to next.
func (c *Client) Recommend(ctx context.Context, request RecommendRequest) (answer RecommendAnswer, err error) {
	err = c.post(ctx, "recommend", request, &answer)
	return answer, err
}

// Similar asks for the nodes that are most like a node, or like several together.
func (c *Client) Similar(ctx context.Context, request SimilarRequest) (answer SimilarAnswer, err error) {
	err = c.post(ctx, "similar", request, &answer)
	return answer, err
}

// Vectors asks for vectors, all in one space.
func (c *Client) Vectors(ctx context.Context, request LookupRequest) (answer LookupAnswer, err error) {
	err = c.post(ctx, "vectors", request, &answer)
	return answer, err
}

// Pairs asks what the graph says of some pairs of nodes.
func (c *Client) Pairs(ctx context.Context, request PairsRequest) (answer PairsAnswer, err error) {
	err = c.post(ctx, "pairs", request, &answer)
	return answer, err
}

func (c *Client) post(ctx context.Context, name string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+"/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header["Idempotency-Key"] = nil // is not sent, but lets the transport try again on a connection that has gone stale
	if c.Key != "" {
		r.Header.Set("Authorization", "Bearer "+c.Key)
	}
	client := c.HTTP
	if client == nil {
		client = http.DefaultClient
	}
	response, err := client.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK {
		return json.Unmarshal(body, answer)
	}
	refusal := &Refusal{Status: response.StatusCode}
	if json.Unmarshal(body, refusal) != nil || refusal.Message == "" { // a proxy's, say
		refusal.Message = fmt.Sprintf("%s answered %s", r.URL.Redacted(), response.Status)
	}
	return refusal
}
