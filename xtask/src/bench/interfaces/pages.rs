//! Times each page of the dashboard, from the request until the server has sent it. No browser draws it.

use super::{RUN, Server, Times};
use crate::bench::machine::{Machine, timed};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::Stdio,
};

const TABS: [&str; 7] = ["overview", "timeline", "cost", "changes", "logs", "report", "task&task=t0"];

struct Dashboard {
    address: String,
    token: String,
    _server: Server,
}

impl Dashboard {
    fn start(machine: &Machine) -> Result<Self> {
        let mut serve = machine.greenrail();
        serve.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Server(serve.spawn()?);
        let mut url = String::new();
        BufReader::new(server.0.stdout.as_mut().context("it has no pipe")?).read_line(&mut url)?;
        let parts = url.trim().strip_prefix("http://").and_then(|rest| rest.split_once("/?token="));
        let (address, token) = parts.with_context(|| format!("it printed {url:?}"))?;
        Ok(Self { address: address.into(), token: token.into(), _server: server })
    }

    /// Reads the whole response, or the first page of a stream. With a body, the request is a POST.
    fn request(&self, path: &str, body: Option<&Value>) -> Result<()> {
        let Self { address, token, .. } = self;
        let method = if body.is_some() { "POST" } else { "GET" };
        let body = body.map(Value::to_string).unwrap_or_default();
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(address)?;
        stream.write_all(request.as_bytes())?;
        let mut response = String::new();
        for line in BufReader::new(stream).lines() {
            let line = line?;
            response += &line;
            if line.starts_with("data:") {
                break;
            }
        }
        ensure!(response.split(' ').nth(1) == Some("200") && !response.contains(PROBLEM), "{response:.1000}");
        Ok(())
    }
}

/// A stream that cannot show its page sends one with this.
const PROBLEM: &str = "This page cannot be shown";

pub(super) fn time_all(machine: &Machine) -> Result<Times> {
    let report: Value = timed(machine.greenrail().args(["--json", "report", RUN]))?.1.parse()?;
    let log = format!("jobs/{}/log", report["calls"][0]["job"]);
    let mut times = Times::default();
    let dashboard = times.once("serve", || Dashboard::start(machine))?;
    let mut paths = vec!["/".to_owned(), "/api/runs".to_owned()];
    paths.extend(TABS.map(|tab| format!("/api/runs/{RUN}?tab={tab}")));
    let parts = ["diff", "diff?file=0", &log, &format!("{log}/search?words=line"), &format!("{log}/file")];
    paths.extend(parts.map(|part| format!("/api/runs/{RUN}/{part}")));
    for path in &paths {
        times.read(path, || dashboard.request(path, None))?;
    }
    for (path, body) in
        [("/api/start/choices", json!({})), ("/api/several/preview", json!({"verb": "land", "runs": [RUN]}))]
    {
        times.read(path, || dashboard.request(path, Some(&body)))?;
    }
    Ok(times)
}
