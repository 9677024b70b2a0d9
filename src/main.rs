fn main() -> std::process::ExitCode {
    piwit::main()
}
