//! The packages and the manifests are of one release.

use std::{fs, path::Path};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The version that follows each `lead` in a file.
fn versions_after(lead: &str, file: impl AsRef<Path>) -> Vec<String> {
    let text = fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
    text.split(lead).skip(1).map(|rest| rest.split(['"', '\n']).next().unwrap().to_owned()).collect()
}

#[test]
fn every_package_has_the_version_of_the_crate() {
    for (lead, file) in [
        ("\nversion = \"", "sdk/python/pyproject.toml"),
        ("slotwise-cli==", "sdk/python/pyproject.toml"),
        ("\n  \"version\": \"", "sdk/typescript/package.json"),
        ("\n  \"version\": \"", "sdk/typescript/package-lock.json"),
        ("name = \"slotwise\"\nversion = \"", "benches/compare/Cargo.lock"),
    ] {
        assert_eq!(versions_after(lead, file), [VERSION], "in {file}");
    }
}

#[test]
fn every_manifest_names_the_image_of_that_version() {
    let files =
        ["kubernetes", "keda"].iter().flat_map(|folder| fs::read_dir(format!("{ROOT}/deploy/{folder}")).unwrap());
    let tags: Vec<_> = files.flat_map(|file| versions_after("image: slotwise:", file.unwrap().path())).collect();
    assert!(!tags.is_empty() && tags.iter().all(|tag| tag == VERSION), "{tags:?}");
}
