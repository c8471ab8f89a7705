//! Serves PostgreSQL and the stand-ins for GitHub and Asana, for the benchmark. It prints one line of JSON with their
//! addresses, and ends when its stdin does. Its argument is the bare repository behind the forge.

use anyhow::{Context, Result};
use greenrail_testkit::{
    hosted::{Asana, AsanaTask, Flavour, Forge, Hosted, TOKEN},
    postgres::Postgres,
};
use serde_json::json;
use std::{env, io};

fn main() -> Result<()> {
    let bare = env::args_os().nth(1).context("name a bare repository")?;
    let forge = Hosted::start(Forge::new(Flavour::GitHub, "team/app", bare.into()));
    let task = AsanaTask { name: "A note".into(), notes: "Write it.".into(), section: Some(0), ..AsanaTask::default() };
    let asana = Hosted::start(Asana { sections: vec!["Ready".into()], tasks: vec![task] });
    let postgres = Postgres::start_with("127.0.0.1", "")?;
    let addresses = json!({
        "remote": format!("{}/team/app.git", forge.url()),
        "forge": format!("{}/api/v3", forge.url()),
        "asana": format!("{}/api/1.0", asana.url()),
        "project": Asana::PROJECT,
        "token": TOKEN,
        "store": postgres.url(),
    });
    println!("{addresses}");
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
