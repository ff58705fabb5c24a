// Decode shows how Go's protobuf reads the two utility requests, as a second opinion for differential tests.
// `decode vectors` runs the audit's vectors on grpc-go.
package main

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/protobuf/proto"

	"utility-host/go-peer/internal/pluginv1"
)

const maxLineBytes = 64 << 20

type verdict struct {
	OK           bool   `json:"ok"`
	PromptHex    string `json:"prompt_hex"`
	ProfileIDHex string `json:"profile_id_hex"`
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == "vectors" {
		if err := runVectors(os.Stdin); err != nil {
			log.Fatal(err)
		}
		return
	}
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, maxLineBytes)
	output := json.NewEncoder(os.Stdout)
	for number := 1; input.Scan(); number++ {
		result, err := judge(input.Text())
		if err != nil {
			log.Fatalf("line %d: %v", number, err)
		}
		if err := output.Encode(result); err != nil {
			log.Fatal(err)
		}
	}
	if err := input.Err(); err != nil {
		log.Fatal(err)
	}
}

// judge fails only on a malformed line. Bytes that protobuf refuses are a verdict.
func judge(line string) (verdict, error) {
	rpc, digits, _ := strings.Cut(line, " ")
	encoded, err := hex.DecodeString(digits)
	if err != nil {
		return verdict{}, err
	}
	switch rpc {
	case "old":
		var request pluginv1.InvokeUtilityAgentRequest
		if proto.Unmarshal(encoded, &request) == nil {
			return accepted(request.Prompt, ""), nil
		}
	case "new":
		var request pluginv1.InvokeUtilityAgentWithOptionsRequest
		if proto.Unmarshal(encoded, &request) == nil {
			return accepted(request.Prompt, request.ProfileId), nil
		}
	default:
		return verdict{}, fmt.Errorf("expected old or new, found %q", rpc)
	}
	return verdict{OK: false}, nil
}

func accepted(prompt, profileID string) verdict {
	return verdict{OK: true, PromptHex: hex.EncodeToString([]byte(prompt)), ProfileIDHex: hex.EncodeToString([]byte(profileID))}
}
