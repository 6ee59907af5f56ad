//! The `tickweir` command.

/// It packs objects of one size together and uses huge pages, which rule sets of many statements gain from.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tickweir_cli::main()
}
