package main

import "net/http"

// answerAsOpenAI speaks the Responses API, which codex always streams.
func answerAsOpenAI(w http.ResponseWriter, _ completion, cut bool) {
	const responseID, itemID = "resp_1", "msg_1"
	message := func(content []object) object {
		return object{"id": itemID, "type": "message", "role": "assistant", "content": content}
	}
	text := object{"type": "output_text", "text": answer}

	writeEvent(w, "response.created", object{"response": object{"id": responseID}})
	writeEvent(w, "response.output_item.added", object{"output_index": 0, "item": message([]object{})})
	writeEvent(w, "response.output_text.delta", object{"output_index": 0, "content_index": 0, "item_id": itemID, "delta": answer})
	writeEvent(w, "response.output_item.done", object{"output_index": 0, "item": message([]object{text})})

	ending := "completed"
	response := object{"id": responseID, "usage": object{"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}}
	if cut {
		ending = "incomplete"
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	response["status"] = ending
	writeEvent(w, "response."+ending, object{"response": response})
}
