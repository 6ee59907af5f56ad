//! The `tickweir` command.

fn main() -> std::process::ExitCode {
    tickweir_cli::main()
}
