//! The `tickweir` command, for the tests to run.

fn main() -> std::process::ExitCode {
    tickweir_cli::main()
}
