//! The plugin's adapter: [`Host`] over gRPC.

use async_trait::async_trait;
use http::{Request, Response};
use tonic::body::Body;
use tonic::client::Grpc;
use tonic::codec::Codec;
use tonic_prost::ProstCodec;
use tower::{BoxError, Service};

use super::codec::BytesCodec;
use super::pb::{self, HOST_PATH};
use super::{Host, MAX_MESSAGE_BYTES, Unary, deadline, unary};
use crate::invocation::{Error, Reason, Selection, UtilityAgentOptions};

/// A host at the far end of a gRPC connection.
#[derive(Clone)]
pub struct HostClient(Grpc<Unary>);

impl HostClient {
    /// Speaks to the host behind any HTTP/2 service.
    pub fn new<S>(connection: S) -> Self
    where
        S: Service<Request<Body>, Response = Response<Body>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
    {
        Self(Grpc::new(unary(connection)).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    async fn send<C>(&self, method: &str, request: C::Encode) -> Result<C::Decode, Error>
    where
        C: Codec<Encode: Sync, Decode: Sync> + Default,
    {
        let invalid =
            |_| Error::new(Reason::InvalidRequest, format!("no method is named {method:?}"));
        let path = format!("{HOST_PATH}{method}").try_into().map_err(invalid)?;
        let mut client = self.0.clone();
        client.ready().await?;
        Ok(client.unary(deadline::request(request), path, C::default()).await?.into_inner())
    }
}

#[async_trait]
impl Host for HostClient {
    async fn invoke_utility_agent(
        &self,
        prompt: &str,
        options: &[UtilityAgentOptions],
    ) -> Result<String, Error> {
        // R1: with too many options nothing is sent.
        let profile_id = match Selection::from_options(options)? {
            Selection::Default => String::new(),
            Selection::Override(id) => id.as_str().to_owned(),
        };
        let request =
            pb::InvokeUtilityAgentWithOptionsRequest { prompt: prompt.into(), profile_id };
        // .10, R3: always this method. An old host refuses it, and that ends the call.
        let reply: pb::InvokeUtilityAgentResponse =
            self.send::<ProstCodec<_, _>>("InvokeUtilityAgentWithOptions", request).await?;
        Ok(reply.text)
    }

    async fn call_encoded(&self, method: &str, request: Vec<u8>) -> Result<Vec<u8>, Error> {
        Ok(self.send::<BytesCodec>(method, request.into()).await?.into())
    }
}
