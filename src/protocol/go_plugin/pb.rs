//! Code generated from `proto/go_plugin.proto`.

tonic::include_proto!("plugin");
