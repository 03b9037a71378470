fn main() -> std::process::ExitCode {
    talaria::cli::main()
}
