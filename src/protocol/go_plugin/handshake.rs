//! The first line that a plugin prints: `1|1|unix|PATH|grpc|CERT`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rustls::pki_types::CertificateDer;

/// Where a plugin listens, and the certificate that it will show there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handshake {
    /// Its Unix socket.
    pub socket: PathBuf,
    /// Its certificate.
    pub certificate: CertificateDer<'static>,
}

impl FromStr for Handshake {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let fields: Vec<_> = line.trim().splitn(7, '|').collect();
        let [core, version, network, socket, protocol, ref rest @ ..] = fields[..] else {
            return Err(format!("it printed {} in place of a handshake", excerpt(line)));
        };
        for (what, found, needed) in [
            ("go-plugin version", core, "1"),
            ("protocol version", version, "1"),
            ("network", network, "unix"),
            ("protocol", protocol, "grpc"),
        ] {
            if found != needed {
                let found = excerpt(found);
                return Err(format!("its handshake's {what} is {found}, not {needed}"));
            }
        }
        let certificate = rest.first().and_then(|text| STANDARD_NO_PAD.decode(text).ok());
        match certificate {
            Some(der) if !der.is_empty() => {
                Ok(Self { socket: socket.into(), certificate: der.into() })
            }
            _ => Err("its handshake has no valid certificate, and mutual TLS is required".into()),
        }
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certificate = STANDARD_NO_PAD.encode(&self.certificate);
        write!(f, "1|1|unix|{}|grpc|{certificate}", self.socket.display())
    }
}

fn excerpt(text: &str) -> String {
    format!("{:?}", text[..text.floor_char_boundary(120)].trim_end())
}
