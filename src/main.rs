//! The `inquest` program.

fn main() -> std::process::ExitCode {
    inquest::__main()
}
