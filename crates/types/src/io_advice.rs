//! The next step that an error message gives for a file that could not be used.

pub fn next_step(cause: &std::io::Error) -> &'static str {
    // The same numbers on Linux and macOS. The standard library has no kind for either.
    const ENFILE: i32 = 23;
    const EMFILE: i32 = 24;
    match cause.raw_os_error() {
        Some(EMFILE) => "raise `ulimit -n`, or lower `parallel`",
        Some(ENFILE) => "close other programs, or raise the system's limit on open files",
        _ => "check its permissions and the free space",
    }
}
