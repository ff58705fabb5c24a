//! What a plugin sees: errors, old and new peers, and the wire's shape.

use std::sync::Arc;

use async_trait::async_trait;
use prost::Message;
use prost_types::FieldDescriptorProto;
use prost_types::field_descriptor_proto::Label;
use spec_tests::gallery::{Completion, PREFERENCE, Subject};
use spec_tests::recorder::Recorder;
use spec_tests::rig::Rig;
use spec_tests::rpc::{self, LooseRequest, NEW_RPC, OLD_RPC};
use tonic::Status;
use tonic_types::StatusExt;
use utility_host::invocation::{Error, ProfileId, Reason, UtilityAgentOptions};
use utility_host::protocol::grpc::{Host, HostClient, pb};
use utility_host::spec::{Failure, Fault, Port, PortCall, ProfileState, Situation, Transport};

use crate::cases::{DECOY, plain_call, with_state};
use crate::page::{repository, snapshot, table};

/// A host whose utility call always fails in one way.
pub struct Failing(pub Error);

#[async_trait]
impl Host for Failing {
    async fn invoke_utility_agent(&self, _: &str, _: &[UtilityAgentOptions]) -> Completion {
        Err(self.0.clone())
    }
}

/// There is no wildcard here, so a new reason does not compile until it has a row.
fn example(reason: Reason) -> Error {
    let id = ProfileId::new("x").unwrap();
    match reason {
        Reason::CapabilityMissing => Error::capability_missing("agent_invoke"),
        Reason::TooManyOptions => Error::too_many_options(),
        Reason::EmptyPrompt => Error::empty_prompt(),
        Reason::NoDefault => Error::no_default(),
        Reason::ProfileNotFound => Error::profile_not_found(&id),
        Reason::ProfileIneligible => Error::profile_ineligible(&id),
        Reason::NotWired => Error::not_wired(),
        Reason::Cancelled => Error::cancelled(),
        Reason::DeadlineExceeded => Error::deadline_exceeded(),
        Reason::Storage => Error::storage("(the cause)"),
        Reason::Runner => Error::runner("(the cause)"),
        Reason::TooLarge => Error::too_large(),
        Reason::QueueFull => Error::queue_full(),
        Reason::InvalidRequest
        | Reason::InvalidPreference
        | Reason::Misconfigured
        | Reason::Unsupported
        | Reason::Unavailable
        | Reason::Other
        | Reason::Exhausted => Error::new(reason, "(worded where it arises)"),
    }
}

fn described(error: &Error) -> Vec<String> {
    let (class, code) = (format!("{:?}", error.class()), format!("{:?}", error.code()));
    vec![format!("{:?}", error.reason()), class, code, error.to_string()]
}

#[tokio::test]
async fn ac_07_r10_each_error_in_the_core_on_the_wire_and_from_the_sdk() {
    let (mut core, mut wire, mut sdk) = (Vec::new(), Vec::new(), Vec::new());
    for error in Reason::ALL.iter().copied().map(example) {
        let connection = rpc::over_http2(rpc::serve(Arc::new(Failing(error.clone()))));
        let status = rpc::call(&connection, NEW_RPC, LooseRequest::new("hi")).await.unwrap_err();
        let info = status.get_details_error_info().unwrap();
        let code = format!("{} {:?}", status.code() as i32, status.code());
        wire.push(vec![info.reason, info.domain, code, status.message().into()]);

        let returned = HostClient::new(connection).invoke_utility_agent("hi", &[]).await;
        assert_eq!(returned.as_ref(), Err(&error));
        sdk.push(described(&returned.unwrap_err()));
        core.push(described(&error));
    }
    let head = ["Reason", "Class", "Code", "Message"];
    snapshot("errors_in_the_core", &table(&head, core));
    snapshot("errors_on_the_wire", &table(&["ErrorInfo", "Domain", "Code", "Message"], wire));
    snapshot("errors_from_the_sdk", &table(&head, sdk));
}

#[test]
fn ac_07_r10_the_sdk_classifies_a_status_without_details_by_its_code() {
    let rows = (1..=16).map(tonic::Code::from_i32).map(|code| {
        let error = Error::from(Status::new(code, "the host's words"));
        [vec![format!("{} {code:?}", code as i32)], described(&error)].concat()
    });
    let head = ["Host sends", "Reason", "Class", "Code", "Message"];
    snapshot("errors_from_other_hosts", &table(&head, rows));
}

#[tokio::test]
async fn ac_04_ac_05_ac_06_r08_each_refusal_as_a_plugin_gets_it() {
    let default = || plain_call(Transport::Sdk, &[]);
    let asked = || plain_call(Transport::Sdk, &["asked"]);
    let unreadable = Some(Fault::At(Port::Default, Failure::Storage));
    let mut causes = vec![
        ("no agent_invoke".to_owned(), Situation { permitted: false, ..asked() }),
        ("two options".into(), plain_call(Transport::Sdk, &["asked", "asked"])),
        ("not wired".into(), Situation { wired: false, ..asked() }),
        ("default unset".into(), Situation { default: None, ..default() }),
        ("default unreadable".into(), Situation { fault: unreadable, ..default() }),
    ];
    for (name, call) in [("default", default()), ("override", asked())] {
        causes.push((format!("{name} missing"), with_state(call.clone(), None)));
        for to in ProfileState::INELIGIBLE {
            causes.push((format!("{name} {to:?}"), with_state(call.clone(), Some(to))));
        }
    }
    let mut rows = Vec::new();
    for (cause, call) in causes {
        let error = Rig::new(Subject::Reference, &call).call(&call).await.unwrap_err();
        rows.push([vec![cause], described(&error)].concat());
    }
    snapshot("refusals", &table(&["Cause", "Reason", "Class", "Code", "Message"], rows));
}

#[test]
fn ac_04_r02_a_message_quotes_an_odd_id_safely() {
    let cut_inside_a_character = "x".repeat(255) + "é";
    let ids = [" ", "a\"b\\c", "\t\n\r", "\x07\x08\x0b\x0c", "\0\x1b\x7f", "\u{85}", "é'%"];
    let rows = ids.into_iter().chain([&*cut_inside_a_character]).map(|id| {
        let error = Error::profile_not_found(&ProfileId::new(id).unwrap());
        let cells = [id.escape_default().to_string(), error.to_string()];
        cells.map(|cell| cell.replace(&"x".repeat(255), "(255 x)")).to_vec()
    });
    snapshot("quoted_ids", &table(&["ID, as Rust escapes it", "Message"], rows));
}

#[tokio::test]
async fn ac_03_ac_10_ac_11_r03_old_and_new_clients_on_old_and_new_hosts() {
    let mut rows = Vec::new();
    for host in ["old", "revised"] {
        for client in ["old", "old, with field 2", "new", "new, with an override"] {
            let situation = plain_call(Transport::Sdk, &[]);
            let ports = Recorder::new(&situation);
            ports.state().config.insert(PREFERENCE.into(), DECOY.into());
            let wiring = ports.wiring(&situation);
            let service =
                if host == "old" { rpc::old_host(wiring) } else { rpc::serve(wiring.host) };
            let connection = rpc::over_http2(service);

            let (sdk, request) = (HostClient::new(connection.clone()), LooseRequest::new("hi"));
            let old = async |request| Ok(rpc::call(&connection, OLD_RPC, request).await?);
            let reply = match client {
                "old" => old(request).await,
                "old, with field 2" => old(request.with_profile("asked")).await,
                "new" => sdk.invoke_utility_agent("hi", &[]).await,
                _ => sdk.invoke_utility_agent("hi", &[UtilityAgentOptions::profile("asked")]).await,
            };
            let ran = ports.take().calls.into_iter().filter_map(|call| match call {
                PortCall::Run { profile, .. } => Some(profile),
                _ => None,
            });
            let reply = reply.map_or_else(|error| format!("{:?}", error.code()), |_| "OK".into());
            rows.push(vec![host.into(), client.into(), reply, ran.collect()]);
        }
    }
    let setting =
        "The default is `operator`, the plugin saved `saved`, and an override is `asked`.";
    let outcomes = table(&["Host", "Client", "Reply", "Profile that ran"], rows);
    snapshot("compatibility", &format!("{setting}\n\n{outcomes}"));
}

#[test]
fn ac_10_ac_12_r16_the_wire_descriptor() {
    let files = protox::compile(["plugin.proto"], [repository("proto")]).unwrap().file;
    let file = files.iter().find(|file| file.package() == "kandev.plugin.v1").unwrap();
    let short = |name: &str| name.rsplit('.').next().unwrap().to_owned();
    let methods = file.service.iter().flat_map(|service| {
        service.method.iter().map(|method| {
            let path = format!("/{}.{}/{}", file.package(), service.name(), method.name());
            assert!(!method.client_streaming() && !method.server_streaming(), "{path} streams");
            vec![path, short(method.input_type()), short(method.output_type())]
        })
    });
    let declared = |field: &FieldDescriptorProto| {
        let scalar = format!("{:?}", field.r#type()).to_lowercase();
        let kind = field.type_name.as_deref().map_or(scalar, short);
        let repeated = if field.label() == Label::Repeated { "repeated " } else { "" };
        vec![field.number().to_string(), field.name().into(), format!("{repeated}{kind}")]
    };
    let fields = file.message_type.iter().flat_map(|message| {
        message.field.iter().map(|field| [vec![message.name().into()], declared(field)].concat())
    });
    let methods = table(&["Method", "Request", "Reply"], methods);
    let fields = table(&["Message", "Number", "Field", "Type"], fields);
    snapshot("wire_descriptor", &format!("{methods}\n{fields}"));

    // The generated message agrees: a third field would not compile.
    let request =
        pb::InvokeUtilityAgentWithOptionsRequest { prompt: "p".into(), profile_id: "i".into() };
    assert_eq!(request.encode_to_vec(), [1 << 3 | 2, 1, b'p', 2 << 3 | 2, 1, b'i']);
}
