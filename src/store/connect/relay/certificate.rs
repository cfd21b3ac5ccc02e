//! What is read from an X.509 certificate of any version.

use std::net::IpAddr;

use ring::digest::{SHA256, SHA384, SHA512, digest};
use tokio_rustls::rustls::{
    CertificateError,
    pki_types::{SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime},
};
use webpki::RawPublicKeyEntity;
use x509_cert::{
    TbsCertificate, Version,
    der::{
        Decode, Encode,
        oid::{
            AssociatedOid,
            db::{rfc5280, rfc5912},
        },
    },
    ext::pkix::{
        BasicConstraints, CertificatePolicies, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
        name::GeneralName,
    },
};

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

#[derive(PartialEq)]
pub(super) struct Certificate<'a> {
    bytes: &'a [u8],
    parsed: x509_cert::Certificate,
    pub key: SubjectPublicKeyInfoDer<'static>,
}

impl<'a> Certificate<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, CertificateError> {
        let parsed = x509_cert::Certificate::from_der(bytes).map_err(|_| CertificateError::BadEncoding)?;
        let key = parsed.tbs_certificate().subject_public_key_info().to_der();
        Ok(Self { bytes, key: key.map_err(|_| CertificateError::BadEncoding)?.into(), parsed })
    }

    fn fields(&self) -> &TbsCertificate {
        self.parsed.tbs_certificate()
    }

    pub(super) fn is_version_1(&self) -> bool {
        self.fields().version() == Version::V1
    }

    pub(super) fn is_self_issued(&self) -> bool {
        self.fields().subject() == self.fields().issuer()
    }

    pub(super) fn is_authority(&self) -> bool {
        matches!(self.fields().get_extension(), Ok(Some((_, BasicConstraints { ca: true, .. }))))
    }

    pub(super) fn has_name_constraints(&self) -> bool {
        !matches!(self.fields().get_extension::<NameConstraints>(), Ok(None))
    }

    pub(super) fn is_named_as_issuer_of(&self, other: &Certificate) -> bool {
        self.fields().subject() == other.fields().issuer()
    }

    /// Whether it may sign for a server of any name, with so many authorities between the two.
    pub(super) fn may_sign(&self, authorities_below: u8) -> bool {
        self.allows(|basic: BasicConstraints| basic.path_len_constraint.is_none_or(|most| authorities_below <= most))
            && self.allows(|usage: KeyUsage| usage.key_cert_sign())
            && !self.has_name_constraints()
            && self.suits_tls_servers()
    }

    pub(super) fn may_serve(&self) -> bool {
        self.allows(|usage: KeyUsage| usage.digital_signature() || usage.key_encipherment() || usage.key_agreement())
            && self.suits_tls_servers()
    }

    /// It is not kept for another purpose, and has no critical extension of unknown meaning.
    fn suits_tls_servers(&self) -> bool {
        let known = [
            BasicConstraints::OID,
            CertificatePolicies::OID,
            ExtendedKeyUsage::OID,
            KeyUsage::OID,
            SubjectAltName::OID,
        ];
        let mut extensions = self.fields().extensions().into_iter().flatten();
        extensions.all(|extension| !extension.critical || known.contains(&extension.extn_id))
            && self.allows(|purposes: ExtendedKeyUsage| purposes.0.contains(&rfc5280::ID_KP_SERVER_AUTH))
    }

    /// An extension that is absent allows everything, and one that is malformed nothing.
    fn allows<'b, T: Decode<'b> + AssociatedOid>(&'b self, check: impl FnOnce(T) -> bool) -> bool {
        self.fields().get_extension().is_ok_and(|extension| extension.is_none_or(|(_, value)| check(value)))
    }

    pub(super) fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.fields().validity();
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }

    pub(super) fn signed(&self, other: &Certificate, algorithms: &[Algorithm]) -> bool {
        let (Ok(fields), Ok(used)) = (other.fields().to_der(), other.fields().signature().to_der()) else {
            return false;
        };
        let algorithms = algorithms.iter().copied().filter(|algorithm| used.ends_with(&algorithm.signature_alg_id()));
        self.is_named_as_issuer_of(other)
            && self.made_signature(algorithms, &fields, other.parsed.signature().raw_bytes())
    }

    pub(super) fn made_signature(
        &self,
        mut algorithms: impl Iterator<Item = Algorithm>,
        message: &[u8],
        signature: &[u8],
    ) -> bool {
        RawPublicKeyEntity::try_from(&self.key)
            .is_ok_and(|key| algorithms.any(|algorithm| key.verify_signature(algorithm, message, signature).is_ok()))
    }

    /// libpq's rule: any alternative name, or the common name if there is none of the host's kind.
    pub(super) fn is_for(&self, host: &str, common_name_counts: bool) -> bool {
        let Ok(alternatives) = self.fields().get_extension::<SubjectAltName>() else { return false };
        let address = host.parse().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let mut has_name_of_kind = false;
        for name in alternatives.iter().flat_map(|(_, names)| &names.0) {
            match name {
                GeneralName::DnsName(name) if covers(name.as_str(), host) => return true,
                GeneralName::IpAddress(octets) if Some(octets.as_bytes()) == address.as_deref() => return true,
                GeneralName::DnsName(_) => has_name_of_kind |= address.is_none(),
                GeneralName::IpAddress(_) => has_name_of_kind |= address.is_some(),
                _ => {}
            }
        }
        let common_name = self.fields().subject().common_name().ok().flatten();
        common_name_counts && !has_name_of_kind && common_name.is_some_and(|name| covers(&name.value(), host))
    }

    /// `tls-server-end-point` of RFC 5929, if the signature has one hash.
    pub(super) fn end_point(&self) -> Option<Vec<u8>> {
        let algorithm = match self.parsed.signature_algorithm().oid {
            rfc5912::SHA_1_WITH_RSA_ENCRYPTION | rfc5912::SHA_256_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_256 => {
                &SHA256
            }
            rfc5912::SHA_384_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_384 => &SHA384,
            rfc5912::SHA_512_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_512 => &SHA512,
            _ => return None,
        };
        Some(digest(algorithm, self.bytes).as_ref().to_vec())
    }
}

/// A leading `*.` stands for one label.
fn covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => name.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_wildcard_stands_for_exactly_one_label() {
        assert!(covers("*.example.test", "DB.Example.test") && covers("db", "DB"));
        for host in ["example.test", "a.db.example.test", ".example.test", "db.example.test.other"] {
            assert!(!covers("*.example.test", host), "{host}");
        }
    }
}
