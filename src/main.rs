fn main() -> std::process::ExitCode {
    capz::cli::main()
}
