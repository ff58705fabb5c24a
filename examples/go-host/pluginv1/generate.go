// Package pluginv1 is the wire code, which `go generate` writes from plugin.proto.
package pluginv1

// goprotoc is protoc written in Go. `go tool -n` builds a tool and prints its path.
//go:generate sh -c "go tool goprotoc --plugin=protoc-gen-go=\"`go tool -n protoc-gen-go`\" --go_out=paths=source_relative:. plugin.proto"
//go:generate sh -c "go tool goprotoc --plugin=protoc-gen-go-grpc=\"`go tool -n protoc-gen-go-grpc`\" --go-grpc_out=paths=source_relative:. plugin.proto"
