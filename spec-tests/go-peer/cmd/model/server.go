package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

const (
	modeOK         = "ok"
	modeCut        = "cut"
	modeDrop       = "drop"
	modeCommentary = "commentary"
	modeHang       = "hang"
	modeFail       = "500"
	modeReroute    = "reroute"
	modeOverloaded = "overloaded"

	// The model that answers in modeReroute.
	anotherModel = "gpt-another"

	// A request whose headers hold this word is refused, in every mode.
	expiredKey = "expired"

	// passOnTime lets an agent pass the first word on before its stream breaks.
	passOnTime = 500 * time.Millisecond
)

// An api is one vendor's format.
type api interface {
	// shell is the tool call with which this API's agents run a command.
	shell(r request, command string) (name string, arguments object)
	events(r request, answer reply) []object
	whole(r request, answer reply) object
}

type server struct {
	mode       string
	requestLog *os.File
	hasDropped atomic.Bool
	firstModel atomic.Value
}

func (s *server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST /v1/responses", s.complete(responses{}))
	routes.Handle("POST /v1/chat/completions", s.complete(chat{}))
	routes.Handle("POST /v1/messages", s.complete(anthropic{}))
	routes.Handle("POST /v1beta/models/{call}", s.complete(gemini{}))
	routes.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	// Agents take 404 to mean "not offered". The mux would answer some requests with 405.
	routes.HandleFunc("/", http.NotFound)
	return routes
}

func (s *server) complete(api api) http.HandlerFunc {
	return func(w http.ResponseWriter, h *http.Request) {
		r, err := read(h)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		isExpired := strings.Contains(fmt.Sprint(h.Header), expiredKey)
		s.record(object{"path": h.URL.Path, "model": r.model, "body": r.body, "key_expired": isExpired})
		if s.mode == modeReroute {
			r.model = anotherModel
			w.Header().Set("OpenAI-Model", anotherModel)
		}
		answer := decide(api, r)
		answer.cut, answer.commentary = s.mode == modeCut, s.mode == modeCommentary
		switch {
		case isExpired:
			failure := object{"type": "authentication_error", "message": "the key has expired"}
			writeJSON(w, http.StatusUnauthorized, object{"type": "error", "error": failure})
		case s.mode == modeHang:
			<-h.Context().Done()
		case s.mode == modeFail:
			failure := object{"type": "api_error", "message": "the mock model failed"}
			writeJSON(w, http.StatusInternalServerError, object{"type": "error", "error": failure})
		case s.mode == modeOverloaded && s.isFirstModel(r.model):
			w.Header().Set("Retry-After-Ms", "1")
			failure := object{"type": "overloaded_error", "message": "the mock model is overloaded"}
			writeJSON(w, http.StatusServiceUnavailable, object{"type": "error", "error": failure})
		case !r.stream:
			writeJSON(w, http.StatusOK, api.whole(r, answer))
		default:
			drop := s.mode == modeDrop && !r.isSideRequest() && !s.hasDropped.Swap(true)
			writeEvents(w, api.events(r, answer), drop)
		}
	}
}

// isFirstModel reports whether model is the one that the first request asked for.
func (s *server) isFirstModel(model string) bool {
	s.firstModel.CompareAndSwap(nil, model)
	return s.firstModel.Load() == model
}

func read(h *http.Request) (request, error) {
	text, err := io.ReadAll(h.Body)
	r := request{text: string(text)}
	if err == nil {
		err = json.Unmarshal(text, &r.body)
	}
	// Gemini has these two in the path.
	model, method, _ := strings.Cut(h.PathValue("call"), ":")
	r.model, r.stream = model, r.body["stream"] == true || method == "streamGenerateContent"
	if model, isNamed := r.body["model"].(string); isNamed {
		r.model = model
	}
	return r, err
}

func (s *server) record(entry object) {
	if s.requestLog == nil {
		return
	}
	// One write for each line, so concurrent requests do not interleave.
	if _, err := s.requestLog.Write(append(encode(entry), '\n')); err != nil {
		log.Fatal(err)
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.Write(encode(body))
}

// writeEvents sends server-sent events. With drop, it breaks the connection after the first word.
func writeEvents(w http.ResponseWriter, events []object, drop bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, isNamed := event["type"]; isNamed {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		data := string(encode(event))
		fmt.Fprintf(w, "data: %s\n\n", data)
		if drop && strings.Contains(data, firstWord) {
			http.NewResponseController(w).Flush()
			time.Sleep(passOnTime)
			panic(http.ErrAbortHandler)
		}
	}
}
