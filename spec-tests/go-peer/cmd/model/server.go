package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

const (
	modeOK   = "ok"
	modeCut  = "cut"
	modeHang = "hang"
	modeFail = "500"

	answer = "MOCK answer"
)

type object = map[string]any

// A completion is what the two APIs' requests have in common.
type completion struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
}

// An api writes the answer in one vendor's format. A cut answer ends at the token limit.
type api func(w http.ResponseWriter, request completion, cut bool)

type server struct {
	mode       string
	requestLog *os.File
}

func (s *server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST /v1/responses", s.complete(answerAsOpenAI))
	routes.Handle("POST /v1/messages", s.complete(answerAsAnthropic))
	routes.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	// Agents take 404 to mean "not offered". The mux would answer some requests with 405.
	routes.HandleFunc("/", http.NotFound)
	return routes
}

func (s *server) complete(answerWith api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request completion
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.record(object{"path": r.URL.Path, "model": request.Model, "body": json.RawMessage(body)})
		switch s.mode {
		case modeHang:
			<-r.Context().Done()
		case modeFail:
			failure := object{"type": "api_error", "message": "the mock model failed"}
			writeJSON(w, http.StatusInternalServerError, object{"type": "error", "error": failure})
		default:
			answerWith(w, request, s.mode == modeCut)
		}
	}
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

// writeEvent sends one server-sent event. Both APIs repeat its name inside the data.
func writeEvent(w http.ResponseWriter, name string, data object) {
	w.Header().Set("Content-Type", "text/event-stream")
	data["type"] = name
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encode(data))
}

func encode(value object) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
