package api

import (
	"encoding/json"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"example.com/treeline/vectors"
)

var refusals = map[string]string{
	"400": "A field is wrong, or past its limit.",
	"401": "On API_ADDR: the key is missing or wrong.",
	"403": "On HTTP_ADDR: the request comes from another site's page, or by an unknown host name.",
	"408": "The body came too slowly.",
	"413": "The body is longer than 1 MiB.",
	"429": "The member has too many requests.",
	"503": "The member has no graph yet, or has not read as far as after within five seconds.",
}

// document returns a function that gives the OpenAPI document, which is made of the operations' own types.
func (a *API) document() func() []byte {
	return sync.OnceValue(func() []byte {
		schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
		content := func(of any) map[string]*huma.MediaType {
			return map[string]*huma.MediaType{"application/json": {Schema: schemas.Schema(reflect.TypeOf(of), true, "")}}
		}
		document := huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Treeline", Version: "1", Description: "Recommendations, similar nodes, vectors and features of pairs, from the newest graph."},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"key": {Type: "http", Scheme: "bearer", Description: "One of TREELINE_API_KEY. Only TREELINE_API_ADDR needs it."},
			}},
			Security: []map[string][]string{{"key": {}}, {}},
		}
		for _, o := range a.operations {
			responses := map[string]*huma.Response{"200": {Description: "The answer.", Content: content(o.answer)}}
			for status, cause := range refusals {
				responses[status] = &huma.Response{Description: cause, Content: content(vectors.Refusal{})}
			}
			document.AddOperation(&huma.Operation{
				OperationID: o.name, Method: "POST", Path: "/v1/" + o.name, Summary: o.summary,
				RequestBody: &huma.RequestBody{Required: true, Content: content(o.request)}, Responses: responses,
			})
		}
		encoded, _ := json.Marshal(&document) // a test reads it
		return encoded
	})
}
