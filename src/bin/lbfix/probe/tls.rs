//! TLS that goes on with any certificate, and tells what that was. A wrong one is a result, and nothing secret is sent.

use std::error::Error;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{Resumption, WebPkiServerVerifier};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{self, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, crypto};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

pub struct Tls {
    connector: TlsConnector,
    /// None if this machine trusts no authority.
    verifier: Option<Arc<WebPkiServerVerifier>>,
}

impl Tls {
    pub fn new() -> Result<Self, rustls::Error> {
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, which guards secrets, and its successor is slow to build"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let schemes = provider.signature_verification_algorithms.supported_schemes();
        let mut config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(schemes)))
            .with_no_client_auth();
        // A resumed session shows no certificate.
        config.resumption = Resumption::disabled();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Ok(Self {
            connector: Arc::new(config).into(),
            verifier: WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
                .build()
                .ok(),
        })
    }

    /// With the certificate's names, and whether this machine trusts it for the host.
    pub async fn connect(
        &self,
        host: &str,
        stream: TcpStream,
    ) -> Result<(TlsStream<TcpStream>, Vec<String>, bool), Box<dyn Error>> {
        let name = ServerName::try_from(host.trim_end_matches('.').to_owned())?;
        let stream = self.connector.connect(name.clone(), stream).await?;
        let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
        let (own, issuers) = chain.split_first().ok_or("it shows no certificate")?;
        let is_trusted = self.verifier.as_ref().is_some_and(|verifier| {
            verifier
                .verify_server_cert(own, issuers, &name, &[], UnixTime::now())
                .is_ok()
        });
        let names = names_in(own).unwrap_or_default();
        Ok((stream, names, is_trusted))
    }
}

/// Its names in DNS, or without any its common name.
fn names_in(certificate: &[u8]) -> Option<Vec<String>> {
    let certificate = Certificate::from_der(certificate).ok()?;
    let fields = certificate.tbs_certificate();
    let in_dns = |name: GeneralName| match name {
        GeneralName::DnsName(name) => Some(name.to_string()),
        _ => None,
    };
    Some(match fields.get_extension::<SubjectAltName>().ok()? {
        Some((_, SubjectAltName(names))) => names.into_iter().filter_map(in_dns).collect(),
        None => vec![fields.subject().common_name().ok()??.value().into_owned()],
    })
}

#[derive(Debug)]
struct AnyCertificate(Vec<SignatureScheme>);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
