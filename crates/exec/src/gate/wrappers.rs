//! The shell gate's rules for programs that run other commands, such as shells, `eval`, `env`, `xargs` and `find`. Each
//! rule finds the inner command and checks it.

use super::{
    CheckResult, CommandChecker, GateRefusal,
    programs::check_script_name,
    syntax::Stdin,
    tools::subcommands,
    words::{Arg, WordKind, is_one_of},
};

const SHELLS: &str = "sh bash dash zsh ksh ash mksh fish csh tcsh";

/// Programs that are put in front of a command. Each row has the programs, their options that take a value, and how
/// many operands come before the command.
const PREFIXES: &[(&str, &str, usize)] = &[
    ("builtin command nohup setsid busybox unbuffer chronic noglob xcrun corepack", "", 0),
    ("env cross-env", "-u -C -P -a --unset --chdir --argv0", 0),
    ("sudo doas", "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("nice ionice", "-n -c --adjustment --class --classdata", 0),
    ("stdbuf", "-i -o -e --input --output --error", 0),
    ("strace ltrace", "-e -o -p -s -u -E", 0),
    ("caffeinate", "-t -w", 0),
    ("xvfb-run", "-n -s -f -e --server-args", 0),
    ("timeout gtimeout", "-k -s --kill-after --signal", 1),
    ("flock", "-w -E --timeout --wait --conflict-exit-code", 1),
    ("taskset chrt chroot", "", 1),
    ("npx pnpx bunx uvx", RUNNER_OPTIONS, 0),
];

/// Tools, and their subcommands that run a command.
const RUNNERS: &[(&str, &str)] =
    &[("npm pnpm yarn bun bundle", "exec dlx x"), ("uv poetry pdm pipenv pipx hatch conda micromamba", "run")];
/// Programs that run a command after arguments of their own. Those are too many to list, so the command is found by
/// `--` or by a known program's name.
const LAUNCHERS: &str = "rtk mise asdf direnv nix devbox devenv pixi op doppler infisical dotenv dotenvx aws-vault \
    proxychains proxychains4 torsocks";
const RUNNER_OPTIONS: &str = "-p -n -w --package --name --workspace --with --from --python --project --extra --group";
const XARGS_OPTIONS: &str = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars";

/// Marks each `placeholder`, such as the `{}` of `find`, as text that cannot be known. This includes one inside a
/// script for `sh -c`.
fn with_placeholder(args: &[Arg], placeholder: &str) -> Vec<Arg> {
    let replace = |arg: &Arg| {
        if arg.text == placeholder {
            Arg::unknown()
        } else {
            Arg { text: arg.text.replace(placeholder, "${_}"), kind: arg.kind }
        }
    };
    args.iter().map(replace).collect()
}

impl CommandChecker<'_> {
    /// If `program` runs another command, checks that command.
    pub(super) fn check_inner_command(self, program: &str, args: &[Arg], stdin: &Stdin) -> CheckResult {
        match program {
            _ if is_one_of(program, SHELLS) => self.shell(args, stdin),
            "source" | "." => args.first().map_or(Ok(()), |path| self.shell_file(path, stdin)),
            "eval" => self.check_as_script(self.split_options(args, "")?.1),
            "watch" => self.check_as_script(self.split_options(args, "-n --interval")?.1),
            "trap" => self.check_as_script(self.split_options(args, "")?.1.get(..1).unwrap_or_default()),
            "su" | "runuser" | "script" => self.inline_script(args).unwrap_or(Ok(())),
            "xargs" => self.xargs(args),
            "parallel" => self.parallel(args),
            "find" => self.find(args),
            _ if is_one_of(program, LAUNCHERS) && !args.iter().any(|arg| arg.is("install add use which")) => {
                let after_dashes = args.iter().position(|arg| arg.is("--")).map(|at| at + 1);
                let known = args.iter().position(|arg| arg.is("git gh glab npm pnpm cargo docker kubectl"));
                let start = after_dashes.into_iter().chain(known).min().unwrap_or(args.len());
                self.deeper()?.run(&args[start..], stdin)
            }
            "command" if args.first().is_some_and(|arg| arg.is("-v -V")) => Ok(()),
            "python" | "node" | "ruby" | "perl" | "tsx" => self.interpreter(program, args),
            _ => {
                if let Some((_, with_value, operands)) = PREFIXES.iter().find(|row| is_one_of(program, row.0)) {
                    return self.prefixed(program, args, with_value, *operands, stdin);
                }
                let verbs = RUNNERS.iter().find(|row| is_one_of(program, row.0)).map_or("", |row| row.1);
                let runs = subcommands(args).into_iter().find(|(subcommand, _)| subcommand.is(verbs));
                runs.map_or(Ok(()), |(_, rest)| self.prefixed("npx", rest, RUNNER_OPTIONS, 0, stdin))
            }
        }
    }

    /// Splits the leading options, with their values, from the rest.
    fn split_options<'a>(self, args: &'a [Arg], with_value: &str) -> CheckResult<(&'a [Arg], &'a [Arg])> {
        let mut count = 0;
        while let Some(arg) = args.get(count).filter(|arg| arg.is_option()) {
            if arg.text == "--" {
                return Ok((&args[..count], &args[count + 1..]));
            }
            // If `$A` is empty, `-k$A` takes the next argument too.
            if !arg.text.contains('=') {
                self.literal(arg, "an option before the command")?;
            }
            // In a cluster such as `-Eu`, the first letter that takes a value takes the rest, or else the next
            // argument.
            let takes_value = |(_, letter): &(usize, char)| is_one_of(&format!("-{letter}"), with_value);
            let cluster_takes_next = !arg.text.starts_with("--")
                && arg.text.char_indices().skip(1).find(takes_value).is_some_and(|(at, _)| at + 1 == arg.text.len());
            let abbreviates =
                arg.text.starts_with("--") && with_value.split(' ').any(|name| name.starts_with(&arg.text));
            count += if arg.is(with_value) || abbreviates || cluster_takes_next { 2 } else { 1 };
        }
        Ok(args.split_at(count.min(args.len())))
    }

    /// Joins the arguments with spaces and checks them as a script, which is how `eval` runs them.
    pub(super) fn check_as_script(self, args: &[Arg]) -> CheckResult {
        if args.iter().any(|arg| arg.kind != WordKind::Literal) {
            self.unknown_script(GateRefusal::NotLiteral("the text to run"))?;
        }
        self.script(&args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" "))
    }

    /// Checks the command that follows one of the [`PREFIXES`].
    fn prefixed(self, program: &str, args: &[Arg], with_value: &str, operands: usize, stdin: &Stdin) -> CheckResult {
        let (options, rest) = self.split_options(args, with_value)?;
        let splits = |arg: &Arg| arg.text.starts_with("--s") || (!arg.text.starts_with("--") && arg.text.contains('S'));
        if program == "env" && options.iter().any(|arg| arg.is_option() && splits(arg)) {
            return Err(GateRefusal::NotLiteral("the command for `env -S`"));
        }
        if rest.first().is_some_and(Arg::hides_option) {
            self.refuse_unless_lenient(GateRefusal::NotLiteral("an option before the command"))?;
        }
        let command = rest.get(operands..).unwrap_or_default();
        if is_one_of(program, "flock npx")
            && let Some(checked) = self.inline_script(&args[..args.len().min(args.len() - command.len() + 2)])
            && (command.first().is_some_and(Arg::is_option) || options.iter().any(|arg| arg.is("-c --call")))
        {
            return checked;
        }
        let assignments = command.iter().take_while(|arg| arg.text.contains('=')).count();
        let command = &command[assignments..];
        if program == "sudo" && command.is_empty() && options.iter().any(|arg| arg.is("-s -i --shell --login")) {
            return self.shell_input(stdin);
        }
        self.deeper()?.run(command, stdin)
    }

    /// Checks the script after `-c`. `None` if there is no such option.
    fn inline_script(self, args: &[Arg]) -> Option<CheckResult> {
        let gives_script = |arg: &Arg| {
            arg.is("--command --call") || (arg.is_option() && !arg.text.starts_with("--") && arg.text.ends_with('c'))
        };
        args.windows(2).find(|pair| gives_script(&pair[0])).map(|pair| self.check_as_script(&pair[1..]))
    }

    /// Checks what a shell would run: the script after `-c`, a file, or its stdin.
    fn shell(self, mut args: &[Arg], stdin: &Stdin) -> CheckResult {
        let mut inline = false;
        let mut reads_stdin = false;
        while let [option, rest @ ..] = args
            && option.text.starts_with(['-', '+'])
        {
            let text = self.literal(option, "an option of the shell")?;
            let letters = if text.starts_with("--") { "" } else { text };
            if option.is("--version --help") {
                return Ok(());
            }
            inline |= letters.contains('c');
            reads_stdin |= letters.contains('s');
            let values = letters.matches(['o', 'O']).count() + usize::from(option.is("--rcfile --init-file"));
            args = rest.get(values..).unwrap_or_default();
        }
        match args {
            [_, ..] if inline => self.check_as_script(&args[..1]),
            // With more after it, an unknown word may be `-c`.
            [first, _, ..] if first.text == "$" || first.hides_option() => {
                self.unknown_script(GateRefusal::NotLiteral("the shell's first argument"))
            }
            [path, ..] if !reads_stdin => self.shell_file(path, stdin),
            _ => self.shell_input(stdin),
        }
    }

    fn shell_file(self, path: &Arg, stdin: &Stdin) -> CheckResult {
        match path.text.as_str() {
            "/dev/stdin" | "/dev/fd/0" => self.shell_input(stdin),
            other if other.starts_with("/dev/fd/") || other.starts_with("/proc/") => {
                self.unknown_script(GateRefusal::PipedShell)
            }
            // If the variable is empty, there is no file, and the shell reads its stdin instead.
            "$" if matches!(stdin, Stdin::Text(_)) => self.shell_input(stdin),
            _ => check_script_name(path),
        }
    }

    fn shell_input(self, stdin: &Stdin) -> CheckResult {
        match stdin {
            Stdin::Text(text) => self.check_as_script(std::slice::from_ref(text)),
            Stdin::File => Ok(()),
            Stdin::Unknown => self.unknown_script(GateRefusal::PipedShell),
        }
    }

    fn interpreter(self, program: &str, args: &[Arg]) -> CheckResult {
        let (options, rest) = self.split_options(args, "-W -X")?;
        match (options.last(), rest) {
            (Some(last), _) if last.is("-m") && program == "python" => self.deeper()?.run(rest, &Stdin::File),
            (Some(last), _) if last.is("-c -e -p") => Ok(()),
            (_, [script, action, ..]) if script.text == "setup.py" && action.is("upload") => {
                Err(GateRefusal::Publishes("setup.py upload".to_owned()))
            }
            (_, rest) => rest.first().map_or(Ok(()), check_script_name),
        }
    }

    fn xargs(self, args: &[Arg]) -> CheckResult {
        let (options, command) = self.split_options(args, XARGS_OPTIONS)?;
        let placeholder = options.iter().enumerate().find_map(|(index, option)| match option.text.as_str() {
            "-I" | "-J" => options.get(index + 1).map(|value| value.text.as_str()),
            "-i" | "--replace" => Some("{}"),
            text => ["-I", "-i", "--replace="].iter().find_map(|prefix| text.strip_prefix(prefix)),
        });
        let command = match placeholder.filter(|placeholder| !placeholder.is_empty()) {
            Some(placeholder) => with_placeholder(command, placeholder),
            None if command.is_empty() => return Ok(()),
            None => [command, &[Arg::unknown()]].concat(),
        };
        self.deeper()?.run(&command, &Stdin::Unknown)
    }

    fn parallel(self, args: &[Arg]) -> CheckResult {
        let (_, rest) = self.split_options(args, "-j -P -n -N --jobs")?;
        let command = rest.split(|arg| arg.text.starts_with(":::")).next().unwrap_or_default();
        let replace = |arg: &Arg| Arg { text: arg.text.replace("{}", "$_"), kind: arg.kind };
        self.check_as_script(&command.iter().map(replace).chain([Arg::of("$_")]).collect::<Vec<_>>())
    }

    fn find(self, mut args: &[Arg]) -> CheckResult {
        let folders: Vec<_> =
            args.iter().skip_while(|arg| arg.is("-H -L -P")).take_while(|arg| !arg.is_option()).collect();
        while let [arg, rest @ ..] = args {
            args = rest;
            if arg.hides_option() && arg.text.contains(char::is_alphabetic) {
                self.refuse_unless_lenient(GateRefusal::NotLiteral("an option of `find`"))?;
            }
            if arg.is("-delete") {
                self.recursive_delete("find -delete", folders.iter().copied())?;
            }
            if arg.is("-exec -execdir -ok -okdir") {
                let ends = |at: &usize| rest[*at].is(";") || (rest[*at].is("+") && *at > 0 && rest[at - 1].is("{}"));
                let (command, after) = rest.split_at((0..rest.len()).find(ends).unwrap_or(rest.len()));
                let mut command = with_placeholder(command, "{}");
                if self.is_lenient() && command.first().is_some_and(|program| program.is("rm")) {
                    self.recursive_delete("find -exec rm", folders.iter().copied())?;
                }
                // What find fills in is a path, never an option.
                for arg in command.iter_mut().filter(|arg| arg.text == "$") {
                    arg.kind = WordKind::Glob;
                }
                self.deeper()?.run(&command, &Stdin::Unknown)?;
                args = after;
            }
        }
        Ok(())
    }
}
