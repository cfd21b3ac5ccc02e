//! The provisioners that come with slotwise.

pub(super) mod embedded;
#[cfg(feature = "kubernetes")]
pub(crate) mod kubernetes;
#[cfg(feature = "cli")]
pub(crate) mod manual;
#[cfg(feature = "cli")]
pub(crate) mod process;
