//! The Rust API is a promise, so a change to it must show in review. Part of `make lint`, which builds the JSON.
//!
//! After an intended change, `UPDATE_EXPECT=1 make lint` rewrites the snapshot. Released lines may only be added to.

#[test]
fn the_public_api_is_the_one_in_the_snapshot() {
    let json = concat!(env!("CARGO_TARGET_TMPDIR"), "/../doc/slotwise.json");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).omit_auto_trait_impls(true);
    let api = api.omit_auto_derived_impls(true).build().unwrap();
    expect_test::expect_file!["snapshots/public-api.txt"].assert_eq(&api.to_string());
}
