// Generate writes the pluginv1 package from the repository's plugin.proto. It stands in for protoc.
package main

//go:generate go run .

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const (
	protoDir  = "../../../../proto"
	protoFile = "plugin.proto"
	outputDir = "../pluginv1"
	goPackage = "utility-host/go-peer/internal/pluginv1"
)

func main() {
	request, err := compile()
	if err != nil {
		log.Fatalf("compile %s: %v", protoFile, err)
	}
	for _, tool := range []string{"protoc-gen-go", "protoc-gen-go-grpc"} {
		if err := generate(tool, request); err != nil {
			log.Fatalf("%s: %v", tool, err)
		}
	}
}

// compile returns the encoded request that protoc would hand to a code generator.
func compile() ([]byte, error) {
	sources := &protocompile.SourceResolver{ImportPaths: []string{protoDir}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}
	files, err := compiler.Compile(context.Background(), protoFile)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{protoFile},
		Parameter:      proto.String(fmt.Sprintf("paths=source_relative,M%s=%s", protoFile, goPackage)),
		ProtoFile:      importsFirst(files[0]),
	})
}

func importsFirst(file protoreflect.FileDescriptor) []*descriptorpb.FileDescriptorProto {
	var files []*descriptorpb.FileDescriptorProto
	for i := range file.Imports().Len() {
		files = append(files, importsFirst(file.Imports().Get(i))...)
	}
	return append(files, protodesc.ToFileDescriptorProto(file))
}

func generate(tool string, request []byte) error {
	command := exec.Command("go", "tool", tool)
	command.Stdin = bytes.NewReader(request)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return err
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return err
	}
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	if err := os.MkdirAll(outputDir, 0o755); err != nil {
		return err
	}
	for _, file := range response.File {
		if err := os.WriteFile(filepath.Join(outputDir, file.GetName()), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
