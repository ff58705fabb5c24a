package main

import (
	"crypto/rand"
	"net/http"
)

// answerAsAnthropic speaks the Messages API, streamed or whole.
func answerAsAnthropic(w http.ResponseWriter, request completion, cut bool) {
	stopReason := "end_turn"
	if cut {
		stopReason = "max_tokens"
	}
	usage := object{"input_tokens": 1, "output_tokens": 2}
	message := func(content []object, stopReason any) object {
		return object{
			"id":          "msg_" + rand.Text(),
			"type":        "message",
			"role":        "assistant",
			"model":       request.Model,
			"content":     content,
			"stop_reason": stopReason,
			"usage":       usage,
		}
	}
	if !request.Stream {
		writeJSON(w, http.StatusOK, message([]object{{"type": "text", "text": answer}}, stopReason))
		return
	}
	writeEvent(w, "message_start", object{"message": message([]object{}, nil)})
	writeEvent(w, "content_block_start", object{"index": 0, "content_block": object{"type": "text", "text": ""}})
	writeEvent(w, "content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": answer}})
	writeEvent(w, "content_block_stop", object{"index": 0})
	writeEvent(w, "message_delta", object{"delta": object{"stop_reason": stopReason}, "usage": usage})
	writeEvent(w, "message_stop", object{})
}

func countTokens(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{"input_tokens": 1})
}
