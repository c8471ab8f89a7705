//! The demo's scripted agent. It speaks the `command` agent's protocol, and calls no model. As a reviewer it passes
//! everything.

use super::{sample, write};
use greenrail_core::brief::PASS;
use greenrail_types::ids::RoleName;
use serde_json::{Value, json};
use std::{
    env, fs,
    io::{self, Write},
    path::Path,
    process::Command,
    thread,
    time::Duration,
};

const OLD_NAME: &str = "cash";
const NEW_NAME: &str = "format_price";

/// What the scripted agent does in one call. It spreads that over `millis`, so that a person can follow the run.
struct Scene {
    millis: u64,
    files: Vec<(&'static str, String)>,
    summary: &'static str,
}

pub(crate) fn main() -> io::Result<()> {
    if env::var("GREENRAIL_ROLE").is_ok_and(|role| role == RoleName::reviewer().as_str()) {
        return writeln!(io::stdout(), "{PASS}");
    }
    let task = env::var("GREENRAIL_TASK").unwrap_or_default();
    let Some(Scene { millis, files, summary }) = scene(&task)? else {
        return say(json!({"status": "failed", "summary": "This agent is a script, and knows only the demo's tasks."}));
    };
    let pause = Duration::from_millis(millis / files.len() as u64);
    for (path, text) in files {
        say(json!({"type": "tool", "name": "write", "detail": path}))?;
        thread::sleep(pause);
        write(Path::new(path), &text)?;
    }
    // Run the tests, so that each change really does pass in its own workspace.
    say(json!({"type": "tool", "name": "shell", "detail": sample::CHECK.join(" ")}))?;
    let [shell, script] = sample::CHECK;
    say(if Command::new(shell).arg(script).stdout(io::stderr()).status()?.success() {
        let no_test_reason = (task == "rename").then_some("A rename changes no behaviour.");
        json!({"status": "completed", "summary": summary, "no_test_reason": no_test_reason})
    } else {
        json!({"status": "failed", "summary": "The tests fail in the scripted agent's own workspace."})
    })
}

fn scene(task: &str) -> io::Result<Option<Scene>> {
    let renamed = |path| fs::read_to_string(path).map(|text| (path, text.replace(OLD_NAME, NEW_NAME)));
    let (millis, summary, files) = match task {
        "tax" if !Path::new("lib/tax.sh").exists() => {
            (300, "Work out the tax", vec![("lib/tax.sh", "# TODO: work out the tax\n".into())])
        }
        "tax" => (
            500,
            "Work out the tax on a price",
            vec![
                ("lib/tax.sh", "tax() {\n    echo $(($2 * $1 / 100))\n}\n".into()),
                ("tests/tax.sh", "expect 100 tax 8 1250\n".into()),
            ],
        ),
        "points" => (
            700,
            "Give a loyalty point for each whole dollar",
            vec![
                ("lib/points.sh", "points() {\n    echo $(($1 / 100))\n}\n".into()),
                ("tests/points.sh", "expect 12 points 1299\n".into()),
            ],
        ),
        "rename" => (1500, "Rename cash to format_price", vec![renamed("lib/price.sh")?, renamed("lib/receipt.sh")?]),
        "discount" => {
            // Like any agent, it uses the name that it finds in its workspace.
            let is_correction = fs::read_to_string("lib/price.sh")?.contains(NEW_NAME);
            let (millis, name) = if is_correction { (1500, NEW_NAME) } else { (2300, OLD_NAME) };
            let code = format!("discount_line() {{\n    echo \"$1% off -$({name} $(($2 * $1 / 100)))\"\n}}\n");
            let test = "expect '10% off -$1.25' discount_line 10 1250\n".into();
            (millis, "Print discounts on the receipt", vec![("lib/discount.sh", code), ("tests/discount.sh", test)])
        }
        "readme" => {
            let more =
                "\n- `discount_line PERCENT CENTS` prints a discount.\n- `points CENTS` counts loyalty points.\n";
            (800, "Describe discounts and loyalty points", vec![("README.md", fs::read_to_string("README.md")? + more)])
        }
        _ => return Ok(None),
    };
    Ok(Some(Scene { millis, files, summary }))
}

fn say(line: Value) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}
