package main

import "net/http"

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) shell(_ request, command string) (string, object) {
	return "Bash", object{"command": command}
}

func (anthropic) whole(r request, answer reply) object {
	return object{
		"id":          newID("msg"),
		"type":        "message",
		"role":        "assistant",
		"model":       r.model,
		"content":     []object{{"type": "text", "text": answer.text()}},
		"stop_reason": answer.ending("end_turn", "tool_use", "max_tokens"),
		"usage":       object{"input_tokens": 1, "output_tokens": 2},
	}
}

func (a anthropic) events(r request, answer reply) []object {
	message := a.whole(r, answer)
	end := object{"type": "message_delta", "delta": object{"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
	message["content"], message["stop_reason"] = []object{}, nil
	events := []object{{"type": "message_start", "message": message}}
	block := func(index int, start object, kind, key string, pieces ...string) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range pieces {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, key: piece}})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
	}
	block(0, object{"type": "text", "text": ""}, "text_delta", "text", answer.words...)
	if call := answer.call; call != nil {
		start := object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}}
		block(1, start, "input_json_delta", "partial_json", string(encode(call.arguments)))
	}
	return append(events, end, object{"type": "message_stop"})
}

func countTokens(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{"input_tokens": 1})
}
