package main

import (
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
)

// An outcome is the status of one RPC as grpc-go presents it to a plugin.
type outcome struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Reason  string `json:"reason"`
}

func outcomeOf(err error) outcome {
	seen := status.Convert(err)
	result := outcome{Code: seen.Code().String(), Message: seen.Message()}
	for _, detail := range seen.Details() {
		if info, isErrorInfo := detail.(*errdetails.ErrorInfo); isErrorInfo {
			result.Reason = info.Reason
		}
	}
	return result
}
