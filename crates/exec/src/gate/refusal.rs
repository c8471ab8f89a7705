//! The reasons for which the shell gate refuses a command, with the message that the agent gets for each.

/// Why a command is refused. Each text tells the model what to do instead.
#[derive(Debug, thiserror::Error)]
pub(super) enum GateRefusal {
    #[error("your role has no shell. Use your other tools.")]
    NoShell,
    #[error("only one literal command is allowed: no pipes, lists, redirections, variables or globs.")]
    NotStrict,
    #[error("it is too long or too deeply nested to check. Split it up, and write files with your file tools.")]
    TooComplex,
    #[error("it could not be parsed as bash ({0}). Write it more simply.")]
    Unparsed(String),
    #[error("{0} is not literal, so it cannot be checked. Write it out.")]
    NotLiteral(&'static str),
    #[error("commands piped into a shell cannot be checked. Run them directly.")]
    PipedShell,
    #[error("aliases cannot be checked. Run the command itself.")]
    Alias,
    #[error("`{0}` pushes, publishes or deploys, which is for the user to do. Leave your work in the files.")]
    Publishes(String),
    #[error("`git {0}` can discard work. Edit the files instead; `git show HEAD:<path>` prints an old version.")]
    Discards(String),
    #[error("`{0}` deletes recursively. Remove files by name, or use the build tool's own clean command.")]
    RecursiveDelete(String),
    #[error("`{0}` deletes recursively outside your workspace. Name a folder inside it, without `~` or `..`.")]
    DeletesOutside(String),
    #[error("it would run what it downloads, unread. Install the tool with the project's package manager.")]
    RunsDownload,
    #[error("this `{0}` command may write to the forge, which is for the user to do. Say it in your summary instead.")]
    WritesToForge(String),
    #[error(
        "`{0}` may end the user's programs, or another task's. Note the id of what you start (`$!`), and `kill` that."
    )]
    KillsByName(String),
    #[error("an argument of `rm` could turn out to be `-r`. Put `--` before the paths.")]
    MaybeRecursive,
    #[error("`{0}` uses the network, which your role may not. Work with what is installed.")]
    Network(String),
    #[error("`git {0}` writes to the repository, which your role may not. greenrail commits the files for you.")]
    GitWrite(String),
    #[error("`git {0}` is not a command that the gate knows, and may be an alias. Use git's own commands.")]
    UnknownGit(String),
}
