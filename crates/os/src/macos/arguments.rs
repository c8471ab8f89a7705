//! Parses the arguments and the environment of a process from the bytes that macOS's `KERN_PROCARGS2` sysctl returns.

/// The arguments and variables that a process was started with.
#[derive(Debug, PartialEq, Eq)]
pub struct StartedWith<'a> {
    /// The first is the program's name.
    pub arguments: Vec<&'a [u8]>,
    /// Each is `NAME=value`.
    pub variables: Vec<&'a [u8]>,
}

impl<'a> StartedWith<'a> {
    /// The block holds the number of arguments, the program's path, NULs as padding, the arguments, and the variables.
    /// Each string ends in a NUL.
    pub fn parse(block: &'a [u8]) -> Option<Self> {
        let (count, strings) = block.split_first_chunk()?;
        let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
        let mut strings = strings.split(|&byte| byte == 0).skip(1).skip_while(|string| string.is_empty());
        let arguments = strings.by_ref().take(count).collect();
        // A process that changes its title leaves NULs where its arguments were.
        let variables = strings.filter(|string| !string.is_empty()).collect();
        Some(Self { arguments, variables })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(count: i32, strings: &str) -> Vec<u8> {
        [&count.to_ne_bytes(), strings.as_bytes()].concat()
    }

    #[test]
    fn arguments_and_variables_are_told_apart_whatever_they_hold() {
        let block =
            block(4, "/My Tools/greenrail\0\0\0\0\0/My Tools/greenrail\0__supervise\0\0CALL=1\0A=b CALL=2\0\0\0");
        let started = StartedWith::parse(&block).unwrap();
        assert_eq!(started.arguments, ["/My Tools/greenrail", "__supervise", "", "CALL=1"].map(str::as_bytes));
        assert_eq!(started.variables, [b"A=b CALL=2"]);
    }

    #[test]
    fn variables_are_found_behind_a_changed_title() {
        let block = block(2, "/bin/node\0\0\0npm\0\0\0\0\0\0\0\0\0CALL=1\0");
        assert_eq!(StartedWith::parse(&block).unwrap().variables, [b"CALL=1"]);
    }

    #[test]
    fn a_block_that_is_cut_short_gives_what_it_has() {
        assert_eq!(StartedWith::parse(&[1, 0]), None);
        assert_eq!(StartedWith::parse(&block(-1, "/bin/sh\0sh\0")), None);
        let block = block(9, "/bin/sh\0sh");
        assert_eq!(StartedWith::parse(&block), Some(StartedWith { arguments: vec![b"sh"], variables: Vec::new() }));
    }
}
