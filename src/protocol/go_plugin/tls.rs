//! Mutual TLS between two one-off certificates.
//!
//! go-plugin's certificates are marked as CAs, which webpki refuses as end entities. So each side
//! accepts exactly the bytes that it was told of, and still checks that the peer holds their key.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme,
};
use tokio::net::UnixStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

const NAME: &str = "localhost";

/// A key, and a certificate for it, that last as long as one plugin process.
pub struct Identity(rcgen::CertifiedKey<rcgen::KeyPair>);

impl Identity {
    /// Makes a new one.
    pub fn generate() -> io::Result<Self> {
        let key = rcgen::generate_simple_self_signed([NAME.to_owned()]);
        key.map(Self).map_err(io::Error::other)
    }

    /// The certificate, for a plugin's handshake.
    pub fn der(&self) -> CertificateDer<'static> {
        self.0.cert.der().clone()
    }

    /// The certificate, for a plugin's environment.
    pub fn pem(&self) -> String {
        self.0.cert.pem()
    }

    /// Settings for connections with the holder of `peer`, and nobody else.
    pub fn trusting(&self, peer: CertificateDer<'static>) -> io::Result<Tls> {
        self.configure(peer).map_err(io::Error::other)
    }

    fn configure(&self, peer: CertificateDer<'static>) -> Result<Tls, Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let pinned = Arc::new(Pinned { peer, provider: provider.clone() });
        let key = || PrivateKeyDer::Pkcs8(self.0.signing_key.serialize_der().into());

        let mut client = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(pinned.clone())
            .with_client_auth_cert(vec![self.der()], key())?;
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(pinned)
            .with_single_cert(vec![self.der()], key())?;
        client.alpn_protocols = vec![b"h2".into()];
        server.alpn_protocols = vec![b"h2".into()];
        Ok(Tls { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }
}

/// Secures connections with one peer, in either direction.
#[derive(Clone)]
pub struct Tls {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl Tls {
    /// Acts as the TLS client.
    pub async fn connect(&self, stream: UnixStream) -> io::Result<client::TlsStream<UnixStream>> {
        let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
        self.connector.connect(name, stream).await
    }

    /// Acts as the TLS server.
    pub async fn accept(&self, stream: UnixStream) -> io::Result<server::TlsStream<UnixStream>> {
        self.acceptor.accept(stream).await
    }
}

#[derive(Debug)]
struct Pinned {
    peer: CertificateDer<'static>,
    provider: Arc<CryptoProvider>,
}

impl Pinned {
    fn check(&self, shown: &CertificateDer<'_>) -> Result<(), Error> {
        if *shown == self.peer { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! signature_checks {
    () => {
        signature_checks!(verify_tls12_signature);
        signature_checks!(verify_tls13_signature);

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            let algorithms = &self.provider.signature_verification_algorithms;
            algorithms.supported_schemes()
        }
    };
    ($verify:ident) => {
        fn $verify(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let algorithms = &self.provider.signature_verification_algorithms;
            $verify(message, certificate, signature, algorithms)
        }
    };
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(shown).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(shown).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}
