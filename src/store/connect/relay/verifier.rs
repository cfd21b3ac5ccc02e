//! Judges a server's certificate as libpq does.
//!
//! webpki verifies chains. It refuses four things that libpq takes, so those are judged here: a certificate that is
//! its own authority, one that is marked as an authority, X.509 version 1, and a name that is only in the subject.

use std::{io, sync::Arc};

use tokio_rustls::rustls::{
    AlertDescription, CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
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

/// As in webpki.
const MOST_INTERMEDIATES: u8 = 6;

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
        mut authorities: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Attempt<Self> {
        // webpki does not look at a root's dates.
        let (now, mut some_are_out_of_date) = (UnixTime::now(), false);
        authorities.retain(|authority| {
            let Ok(authority) = Certificate::parse(authority) else { return false };
            let is_current = authority.check_dates(now).is_ok();
            some_are_out_of_date |= !is_current;
            is_current
        });
        if authorities.is_empty() && some_are_out_of_date {
            return Err(Failure::new(
                "every authority in sslrootcert has expired or is not valid yet; give a current one",
            ));
        }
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

    fn roots(&self) -> impl Iterator<Item = Certificate<'_>> {
        self.authorities.iter().filter_map(|authority| Certificate::parse(authority).ok())
    }

    /// Whether a certificate that could be above this one has name constraints. Other roots of a bundle do not count.
    fn constrains_names(&self, certificate: &Certificate, intermediates: &[CertificateDer<'_>]) -> bool {
        let intermediates = intermediates.iter().map(|intermediate| Certificate::parse(intermediate));
        let Ok(mut others) = intermediates.collect::<Result<Vec<_>, _>>() else { return true };
        others.extend(self.roots());
        let mut above = Vec::from_iter(others.extract_if(.., |other| other.is_named_as_issuer_of(certificate)));
        while let Some(issuer) = above.pop() {
            if issuer.has_name_constraints() {
                return true;
            }
            above.extend(others.extract_if(.., |other| other.is_named_as_issuer_of(&issuer)));
        }
        false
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
            Some(Error::AlertReceived(AlertDescription::HandshakeFailure)) => format!(
                "{error}; if the server's certificate has a P-521 key, which slotwise does not support, give it one \
                 of P-256, P-384 or RSA"
            ),
            _ => error.to_string(),
        }
    }

    /// Applies neither revocation lists nor name constraints, and so passes no chain that they bear on.
    fn verify_without_webpki(
        &self,
        trust: &Trust,
        certificate: &Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if trust.checks_revocation {
            return Err(refusal(
                "sslcrl cannot be applied to a certificate that is self-signed, has CA:TRUE or is of X.509 version 1",
            ));
        }
        certificate.check_dates(now)?;
        if trust.roots().any(|root| root == *certificate) {
            return Ok(());
        }
        if !self.leads_to_root(trust, certificate, intermediates, now) {
            return Err(if certificate.is_self_issued() {
                CertificateError::UnknownIssuer.into()
            } else {
                refusal(
                    "the server's certificate has CA:TRUE or is of X.509 version 1, and no current authority in \
                     sslrootcert without name constraints vouches for it; put its authority there, or make it again \
                     with basicConstraints=CA:FALSE",
                )
            });
        }
        Ok(certificate.may_serve().then_some(()).ok_or(CertificateError::InvalidPurpose)?)
    }

    fn leads_to_root(
        &self,
        trust: &Trust,
        certificate: &Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> bool {
        let roots = trust.roots().filter(|root| root.is_authority() || root.is_version_1() && root.is_self_issued());
        let roots = Vec::from_iter(roots);
        let intermediates = intermediates.iter().filter_map(|intermediate| Certificate::parse(intermediate).ok());
        let intermediates = Vec::from_iter(intermediates.filter(Certificate::is_authority));
        let mut last = certificate;
        for authorities_below in 0..=MOST_INTERMEDIATES {
            let vouches = |issuer: &Certificate| {
                issuer.may_sign(authorities_below)
                    && issuer.check_dates(now).is_ok()
                    && issuer.signed(last, self.algorithms.all)
            };
            if roots.iter().any(vouches) {
                return true;
            }
            let Some(issuer) = intermediates.iter().find(|&issuer| issuer != last && vouches(issuer)) else { break };
            last = issuer;
        }
        false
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
        let is_own_root = certificate.is_self_issued() && trust.authorities.contains(end_entity);
        if is_own_root || certificate.is_version_1() || certificate.is_authority() {
            self.verify_without_webpki(trust, &certificate, intermediates, now)?;
        } else {
            match trust.chains.verify_server_cert(end_entity, intermediates, name, ocsp_response, now) {
                // It looks at the name last, once the chain has passed.
                Ok(_) | Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
                Err(_) if certificate.is_self_issued() => return Err(CertificateError::UnknownIssuer.into()),
                Err(error) => return Err(error),
            }
        }
        match &self.host {
            Some(host) if !certificate.is_for(host, true) => {
                Err(refusal(&format!("the server's certificate is not valid for name {host:?}")))
            }
            // webpki holds only alternative names against the constraints.
            Some(host) if !certificate.is_for(host, false) && trust.constrains_names(&certificate, intermediates) => {
                Err(refusal(&format!(
                    "the server's certificate has {host:?} only as its common name, which does not count under an \
                     authority with name constraints; make it again with a subjectAltName"
                )))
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
