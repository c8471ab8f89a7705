//! Sets up TLS for a PostgreSQL connection. The options `sslmode` and `sslrootcert` decide, as in libpq, whether TLS is
//! required and how the server's certificate is checked.

use crate::{Error, Result};
use postgres::config::SslMode;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms, ring},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The value of `sslrootcert` that stands for the authorities that this machine trusts.
const SYSTEM: &str = "system";

pub(super) struct TlsSettings {
    pub mode: SslMode,
    pub connector: MakeRustlsConnect,
}

impl TlsSettings {
    pub(super) fn of(mode: Option<String>, root: Option<String>) -> Result<Self> {
        let wants_system = root.as_deref() == Some(SYSTEM);
        let asked = mode.as_deref().unwrap_or(if wants_system { "verify-full" } else { "prefer" });
        let mode = match asked {
            "disable" => SslMode::Disable,
            "allow" | "prefer" => SslMode::Prefer,
            "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => {
                return Err(bad_address(
                    "its sslmode is unknown; use disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let default_root_file = || Some(env::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists());
        let file = if wants_system || mode == SslMode::Disable {
            None
        } else {
            root.map(PathBuf::from).or_else(default_root_file)
        };
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
        let provider = Arc::new(ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier: Arc<dyn ServerCertVerifier> = match (file, asked) {
            (None, "verify-full") => {
                Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(bad_address)?)
            }
            // Anybody can get a certificate from a public authority, so only its name proves anything.
            (None, _) if wants_system => {
                return Err(bad_address("sslrootcert=system needs the name checked; set sslmode=verify-full"));
            }
            (None, "verify-ca") => {
                return Err(bad_address("sslmode=verify-ca needs an authority; name its file in sslrootcert"));
            }
            (file, _) => {
                let roots = file.as_deref().map(Roots::read).transpose()?;
                Arc::new(Verifier { roots, checks_name: asked == "verify-full", algorithms })
            }
        };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(bad_address)?;
        let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { mode, connector: MakeRustlsConnect::new(config) })
    }
}

fn bad_address(cause: impl ToString) -> Error {
    Error::Address { cause: cause.to_string() }
}

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
}

impl Roots {
    fn read(file: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            bad_address(format!("its sslrootcert {file:?} cannot be used ({cause}); name a file of PEM certificates"))
        };
        let certificates: Vec<_> =
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|cause| unusable(&cause))?;
        let mut anchors = RootCertStore::empty();
        match anchors.add_parsable_certificates(certificates.iter().cloned()) {
            (0, _) => Err(unusable(&"it holds none")),
            _ => Ok(Self { certificates, anchors }),
        }
    }
}

/// Checks the server's certificate against `roots`. With no roots it accepts any certificate, as libpq does.
#[derive(Debug)]
struct Verifier {
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(Roots { certificates, anchors }) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A server's self-signed certificate is its own root, which a check of the chain would refuse.
            if !certificates.contains(certificate) {
                verify_server_cert_signed_by_trust_anchor(&parsed, anchors, intermediates, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
