//! The `slotwise` command.

fn main() -> std::process::ExitCode {
    slotwise::cli::main()
}
