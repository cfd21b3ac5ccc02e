//! Names of fleets and of their workers. They are DNS labels, so that any back end can use them as they are.

use crate::{Error, Result};

const LONGEST_FLEET_NAME: usize = 50;
const SUFFIX_LENGTH: usize = 8;

pub(super) fn of_fleet(given: &str, kinds: &[String], fingerprint: &str) -> Result<String> {
    if given.is_empty() {
        let kind = kinds.concat().to_ascii_lowercase();
        let stem: String = kind.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
        return Ok(format!("{}-{fingerprint}", if stem.is_empty() { "fleet" } else { &stem }));
    }
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if given.len() > LONGEST_FLEET_NAME || !given.split('-').all(is_word) {
        return Err(Error::InvalidArgument(format!(
            "{given:?} cannot name a fleet; use up to {LONGEST_FLEET_NAME} lower-case letters, digits and inner hyphens"
        )));
    }
    Ok(given.to_owned())
}

/// Never used twice: a name carries its drain and its sticky keys from one life to the next.
pub(super) fn of_new_worker(fleet: &str) -> String {
    // Not the thread's generator, which the application may have seeded.
    let mut random = fastrand::Rng::with_seed(uuid::Uuid::new_v4().as_u64_pair().1);
    let suffix: String = (0..SUFFIX_LENGTH).map(|_| random.digit(36)).collect();
    format!("{fleet}-{suffix}")
}
