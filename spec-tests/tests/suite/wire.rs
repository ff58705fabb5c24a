//! The rest of the two adapters: details, limits, configuration and `Debug`.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use prost_types::Struct;
use serde_json::{Value, json};
use spec_tests::gallery::Completion;
use spec_tests::recorder::{Record, Recorder};
use spec_tests::rpc::{self, LooseRequest, NEW_RPC};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};
use utility_host::invocation::{Agent, Error, Reason, UtilityAgentOptions};
use utility_host::protocol::go_plugin::GrpcService;
use utility_host::protocol::grpc::{
    Config, Host, HostClient, HostService, from_struct, pb, to_struct,
};
use utility_host::spec::Transport;

use crate::cases::plain_call;
use crate::snapshots::Failing;

const MIB: usize = 1024 * 1024;

fn client_of(host: Arc<dyn Host>) -> HostClient {
    HostClient::new(rpc::direct(rpc::serve(host)))
}

fn recorded_host() -> (Recorder, Arc<dyn Host>) {
    let situation = plain_call(Transport::Sdk, &[]);
    let ports = Recorder::new(&situation);
    let host = ports.wiring(&situation).host;
    (ports, host)
}

fn config(object: Value) -> Config {
    Config(serde_json::from_value(object).unwrap())
}

#[test]
fn r10_details_count_only_if_they_are_ours_and_fit_the_code() {
    let read = |code, reason: &str, domain: &str| {
        let info = ErrorDetails::with_error_info(reason, domain, HashMap::new());
        Error::from(Status::with_error_details(code, "", info)).reason()
    };
    assert_eq!(read(Code::Internal, "STORAGE", "utility-host"), Reason::Storage);
    assert_eq!(read(Code::Internal, "STORAGE", "another-host"), Reason::Other);
    assert_eq!(read(Code::Internal, "NO_DEFAULT", "utility-host"), Reason::Other);
    assert_eq!(read(Code::Internal, "FROM_THE_FUTURE", "utility-host"), Reason::Other);
}

#[tokio::test]
async fn r10_a_long_cause_is_cut_so_that_its_kind_still_arrives() {
    let error = Error::runner("é".repeat(MIB));
    assert!((1000..=1600).contains(&error.message().len()));
    let client = HostClient::new(rpc::over_http2(rpc::serve(Arc::new(Failing(error.clone())))));
    assert_eq!(client.invoke_utility_agent("hi", &[]).await, Err(error));
}

#[tokio::test]
async fn ac_07_a_request_may_fill_4_mib_and_no_more() {
    let (ports, host) = recorded_host();
    let client = client_of(host);
    // The prompt's tag and length take five bytes.
    let largest = "x".repeat(4 * MIB - 5);
    assert!(client.invoke_utility_agent(&largest, &[]).await.is_ok());
    ports.take();
    let refused = client.invoke_utility_agent(&(largest + "x"), &[]).await;
    assert_eq!(refused, Err(Error::too_large()));
    assert_eq!(ports.take(), Record::default());
}

#[tokio::test]
async fn ac_12_r06_an_answer_of_16_mib_arrives_whole() {
    let (ports, host) = recorded_host();
    let answer = "x".repeat(16 * MIB);
    ports.state().answer = Some(answer.clone());
    assert!(client_of(host).invoke_utility_agent("hi", &[]).await == Ok(answer));
}

#[tokio::test]
async fn ac_12_the_host_has_no_method_that_makes_a_task() {
    let (ports, host) = recorded_host();
    let path = "/kandev.plugin.v1.Host/CreateTask";
    let status = rpc::call(&rpc::direct(rpc::serve(host)), path, LooseRequest::new("hi")).await;
    let expected = Error::new(Reason::Unsupported, format!("this host lacks {path}"));
    assert_eq!(status.map_err(Error::from), Err(expected));
    assert_eq!(ports.take(), Record::default());
}

#[tokio::test]
async fn ac_10_an_unknown_compression_is_not_mistaken_for_an_old_host() {
    let mut request = tonic::Request::new(LooseRequest::new("hi"));
    request.metadata_mut().insert("grpc-encoding", "br".parse().unwrap());
    let reply = rpc::call(&rpc::direct(rpc::serve(recorded_host().1)), NEW_RPC, request).await;
    assert_eq!(Error::from(reply.unwrap_err()).reason(), Reason::InvalidRequest);
}

#[tokio::test]
async fn ac_09_a_configuration_crosses_the_wire_unchanged() {
    let (ports, host) = recorded_host();
    let saved = config(json!({"a": [3, -1.5, null, true, {"b": "é"}], "c": {}, "d": ""}));
    ports.state().config = saved.clone();
    assert_eq!(client_of(host).get_config().await.unwrap().0, saved.0);
}

#[test]
fn r12_a_value_that_json_cannot_hold_is_an_error_and_not_null() {
    for value in [prost_types::Value::default(), f64::NAN.into(), f64::INFINITY.into()] {
        let fields = [("agent_profile".to_owned(), value)].into();
        assert_eq!(from_struct(Struct { fields }).unwrap_err().reason(), Reason::Other);
    }
}

#[tokio::test]
async fn r12_a_host_without_configuration_says_so() {
    let client = client_of(Arc::new(Failing(Error::no_default())));
    assert_eq!(client.get_config().await.unwrap_err().reason(), Reason::Unsupported);
    let listed = client.list_agent_profiles(pb::Page::default()).await;
    assert_eq!(listed.unwrap_err().reason(), Reason::Unsupported);
}

#[tokio::test]
async fn a_page_of_profiles_crosses_the_wire() {
    struct Paging;

    #[async_trait]
    impl Host for Paging {
        async fn invoke_utility_agent(&self, _: &str, _: &[UtilityAgentOptions]) -> Completion {
            Err(Error::no_default())
        }

        async fn list_agent_profiles(
            &self,
            page: pb::Page,
        ) -> Result<pb::ListAgentProfilesResponse, Error> {
            let profile = pb::AgentProfile { id: page.cursor, ..Default::default() };
            let profiles = vec![profile; page.limit as usize];
            Ok(pb::ListAgentProfilesResponse { profiles, page_info: None })
        }
    }

    let page = pb::Page { limit: 2, cursor: "a".into() };
    let listed = client_of(Arc::new(Paging)).list_agent_profiles(page).await.unwrap();
    assert_eq!(listed.profiles.iter().map(|profile| &profile.id).collect::<Vec<_>>(), ["a", "a"]);
}

#[test]
fn a_text_reply_says_that_it_is_utf_8() {
    let reply = pb::WebhookResponse::text(201, "é");
    assert_eq!((reply.status, &reply.body[..]), (201, "é".as_bytes()));
    assert_eq!(reply.headers["Content-Type"], "text/plain; charset=utf-8");
}

#[test]
fn r15_debug_shows_no_prompt_answer_or_configuration_value() {
    let secret = || "SECRET".to_owned();
    let config = config(json!({"token": secret()}));
    let message = || Some(to_struct(config.0.clone()));
    let body = || secret().into();
    let agent = Agent {
        command: vec!["agent".into(), secret()],
        env: [("KEY".into(), secret())].into(),
        ..Agent::default()
    };
    let values: [&dyn std::fmt::Debug; _] = [
        &config,
        &agent,
        &pb::InvokeUtilityAgentRequest { prompt: secret() },
        &pb::InvokeUtilityAgentWithOptionsRequest { prompt: secret(), profile_id: "a".into() },
        &pb::InvokeUtilityAgentResponse { text: secret() },
        &pb::GetConfigResponse { config: message() },
        &pb::WebhookRequest { body: body(), query: secret(), ..Default::default() },
        &pb::WebhookResponse::text(200, secret()),
        &pb::PluginActionRequest { body: body(), ..Default::default() },
        &pb::PluginActionResponse { body: body(), ..Default::default() },
        &pb::Event { payload: message(), ..Default::default() },
        &utility_host::sdk::Event { payload: config.0.clone(), ..Default::default() },
    ];
    let shown = values.map(|value| format!("{value:?}")).join("\n");
    assert!(!shown.contains(&secret()), "{shown}");
    crate::page::snapshot("debug_output", &shown);
}

#[tokio::test]
async fn a_service_in_front_of_another_passes_on_what_it_does_not_serve() {
    let (ports, host) = recorded_host();
    let front = GrpcService::new(HostService::in_front_of(rpc::serve(host)));
    let text = rpc::call(&rpc::direct(front), NEW_RPC, LooseRequest::new("hi")).await.unwrap();
    assert_eq!(ports.take().answers, [text]);
}
