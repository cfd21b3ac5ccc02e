//! Judges a server's certificate as libpq does.
//!
//! webpki verifies chains. It refuses three things that Postgres's manual tells its readers to make, so those are
//! judged here: a certificate that is its own authority, X.509 version 1, and a name that is only in the subject.

use std::{io, sync::Arc};

use tokio_rustls::rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime},
};

use super::{
    certificate::Certificate,
    failure::{Attempt, Failure},
};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it any certificate passes, if the server has its key.
    pub trust: Option<Trust>,
    /// The name that the certificate must have.
    pub host: Option<String>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Trust {
    authorities: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    checks_revocation: bool,
}

impl Trust {
    pub(super) fn new(
        authorities: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Attempt<Self> {
        let mut roots = RootCertStore::empty();
        if roots.add_parsable_certificates(authorities.iter().cloned()).0 == 0 {
            return Err(Failure::new("found no authority to trust; give one in sslrootcert"));
        }
        let checks_revocation = !revocations.is_empty();
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let chains = chains.with_crls(revocations).enforce_revocation_expiration().build();
        let chains = chains.map_err(|error| Failure::new(format_args!("sslcrl needs a list of version 2: {error}")))?;
        Ok(Self { authorities, chains, checks_revocation })
    }
}

impl Verifier {
    /// rustls shows an error that is not its own only as `Debug`.
    pub(super) fn explain(error: &io::Error) -> String {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(Error::Other(OtherError(cause))) => cause.to_string(),
            Some(Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature)) => {
                format!("{error}; give the server's authority in sslrootcert")
            }
            _ => error.to_string(),
        }
    }

    fn verify_without_chain(&self, trust: &Trust, certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
        if trust.checks_revocation {
            return Err(refusal("sslcrl cannot be applied to a certificate that is self-signed or of X.509 version 1"));
        }
        let vouches = |authority: &Certificate| {
            authority == certificate
                || authority.is_unconstrained_authority() && authority.signed(certificate, self.algorithms.all)
        };
        let authorities = trust.authorities.iter().filter_map(|authority| Certificate::parse(authority).ok());
        let vouching = Vec::from_iter(authorities.filter(vouches));
        if vouching.is_empty() && !certificate.is_self_issued() {
            return Err(refusal(
                "the server's certificate is of X.509 version 1, and no authority in sslrootcert signed it; put its \
                 issuer there, or make it again with `openssl x509 -req -extfile`",
            ));
        }
        certificate.check_dates(now)?;
        let outcomes = vouching.iter().map(|authority| authority.check_dates(now));
        Ok(outcomes.reduce(Result::or).unwrap_or(Err(CertificateError::UnknownIssuer))?)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let certificate = Certificate::parse(end_entity)?;
        if certificate.is_version_1() || certificate.is_self_issued() && trust.authorities.contains(end_entity) {
            self.verify_without_chain(trust, &certificate, now)?;
        } else {
            match trust.chains.verify_server_cert(end_entity, intermediates, name, ocsp_response, now) {
                // It looks at the name last, once the chain has passed.
                Ok(_) | Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
                Err(_) if certificate.is_self_issued() => return Err(CertificateError::UnknownIssuer.into()),
                Err(error) => return Err(error),
            }
        }
        match &self.host {
            Some(host) if !certificate.is_for(host) => {
                Err(refusal(&format!("the server's certificate is not valid for name {host:?}")))
            }
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = of_scheme.flat_map(|(_, algorithms)| algorithms.iter().copied());
        let is_valid = Certificate::parse(certificate)?.made_signature(algorithms, message, signed.signature());
        is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &Certificate::parse(certificate)?.key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn refusal(cause: &str) -> Error {
    Error::Other(OtherError(Arc::new(io::Error::other(cause))))
}
