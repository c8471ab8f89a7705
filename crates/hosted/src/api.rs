//! Talking to a hosted service's JSON API: its token, its limits, its pages and its errors.

use crate::{forge::address::same_origin, http};
use greenrail_exec::Masker;
use greenrail_types::text;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{
    io::Read,
    thread,
    time::{Duration, SystemTime},
};
use ureq::{
    Agent, Body,
    http::{Method, Request, Response},
};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The pause before each further try, unless the service names one.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
/// A longer wait is the user's to choose.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 5;
const MOST_PAGES: usize = 200;
const MOST_BYTES: u64 = 64 << 20;
const LOG_TAIL_BYTES: usize = 64 << 10;

pub type Result<T> = std::result::Result<T, Fault>;

/// The message names the cause and the next step, and never holds the token.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// `None` if no answer came.
    status: Option<u16>,
    /// How long a rate limit lasts.
    wait: Option<Duration>,
    message: String,
}

impl Fault {
    /// For what no further try would mend.
    pub fn new(message: impl ToString) -> Self {
        Self { status: Some(400), wait: None, message: message.to_string() }
    }

    pub fn says(&self, words: &str) -> bool {
        self.message.contains(words)
    }

    pub fn is_missing(&self) -> bool {
        self.status == Some(404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.status == Some(403)
    }

    /// Whether the service may have done what was asked, or someone else has.
    fn may_be_done(&self) -> bool {
        self.status.is_none_or(|status| status >= 500) || self.says("already exists")
    }
}

/// For a step that must not be done twice. `step` looks whether it has been, and only then does it.
pub fn at_most_once<T>(mut step: impl FnMut() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match step() {
            Err(fault) if fault.may_be_done() => thread::sleep(pause),
            done => return done,
        }
    }
    step()
}

/// One part of a path, or one value of a query.
pub fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

const RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'~');

pub struct Api {
    name: &'static str,
    root: String,
    token: Option<String>,
    /// What to do if the service refuses access.
    access: String,
    agent: Agent,
}

impl Api {
    /// The token goes to the origin of `root`, and nowhere else.
    pub fn new(name: &'static str, root: &str, token: Option<String>, access: String) -> Self {
        Self { name, root: root.to_owned(), token, access, agent: http::client(root, TIMEOUT) }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(self.send(&Method::GET, &self.url(path), None, true)?)
    }

    /// The reply to a GraphQL query, which tells of a rate limit with the status 200.
    pub fn query(&self, url: &str, body: &Value) -> Result<Value> {
        with_retries(true, || {
            let response = self.send_once(&Method::POST, url, Some(body))?;
            let wait = named_wait(&response);
            let reply: Value = self.parse(response)?;
            let is_limited = messages(&reply["errors"]).iter().any(|said| said.contains("rate limit"));
            if is_limited { Err(self.limited(wait)) } else { Ok(reply) }
        })
    }

    /// For a request that does no harm if it is made twice.
    pub fn repeatable<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        self.parse(self.send(&method, &self.url(path), Some(body), true)?)
    }

    /// Is tried again only after a refusal for a rate limit. Call it within [`once`].
    pub fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.parse(self.send(&Method::POST, &self.url(path), Some(body), false)?)
    }

    /// Every page of a list. Of a link to the next page only the query is taken, so it can lead nowhere else.
    pub fn pages<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        let mut query = query.to_owned();
        while pages.len() < MOST_PAGES {
            let response = self.send(&Method::GET, &format!("{}?{query}", self.url(path)), None, true)?;
            let link = header(&response, "link").and_then(|links| {
                Some(links.split('<').find(|link| link.contains("rel=\"next\""))?.split('>').next()?.to_owned())
            });
            let page: Value = self.parse(response)?;
            // Asana has its link in the page.
            let link = link.or_else(|| Some(page["next_page"]["path"].as_str()?.to_owned()));
            pages.push(serde_json::from_value(page).map_err(|cause| self.unreadable(&cause))?);
            match link.as_ref().and_then(|link| link.split_once('?')) {
                Some((_, next)) => query = next.to_owned(),
                None => return Ok(pages),
            }
        }
        Err(self.endless())
    }

    /// Every entry of a list whose pages are arrays.
    pub fn list<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(path, &format!("{query}per_page=100"))?.into_iter().flatten().collect())
    }

    /// The end of a log, or why it could not be had: a job's failure is worth knowing of even so.
    pub fn log(&self, path: &str) -> String {
        let read = |response: Response<Body>| {
            let mut source = response.into_body().into_reader();
            let mut kept = Vec::new();
            while source.by_ref().take(1 << 20).read_to_end(&mut kept).map_err(Fault::new)? > 0 {
                kept.drain(..kept.len().saturating_sub(LOG_TAIL_BYTES));
            }
            Ok(String::from_utf8_lossy(&kept).into_owned())
        };
        let log = self.send(&Method::GET, &self.url(path), None, true).and_then(read);
        log.unwrap_or_else(|fault| format!("(Its log could not be read: {fault})"))
    }

    pub fn endless(&self) -> Fault {
        Fault::new(format!(
            "{} has more than {MOST_PAGES} pages of one list, which is more than greenrail reads; shorten that list there",
            self.name
        ))
    }

    fn refusal(&self, status: u16, said: &str) -> Fault {
        let said = self.quoted(said);
        let next = match status {
            401 | 403 => self.access.clone(),
            404 => format!("check the name, and {}", self.access),
            410 => "it was deleted or turned off, so name another".into(),
            301..=308 | 405 => "it may have moved, so check its address".into(),
            500.. => "try again later; nothing is done twice".into(),
            _ => "mend that, and try again".into(),
        };
        Fault { status: Some(status), wait: None, message: format!("{} answered {status} ({said}); {next}", self.name) }
    }

    /// A service's words, fit for a message.
    pub fn quoted(&self, said: &str) -> String {
        text::headline(&Masker::new(&self.token).mask(said), 400)
    }

    fn limited(&self, wait: Option<Duration>) -> Fault {
        let wait = wait.unwrap_or(LONGEST_WAIT);
        let message = format!("{} limits the rate of requests; try again in {} s", self.name, wait.as_secs());
        Fault { wait: Some(wait), ..Fault::new(message) }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.root)
    }

    fn parse<T: DeserializeOwned>(&self, response: Response<Body>) -> Result<T> {
        let bytes = response.into_body().into_with_config().limit(MOST_BYTES).read_to_vec();
        serde_json::from_slice(&bytes.map_err(|error| self.unanswered(&error))?)
            .map_err(|cause| self.unreadable(&cause))
    }

    fn unreadable(&self, cause: &serde_json::Error) -> Fault {
        let name = self.name;
        let root = &self.root;
        let cause = self.quoted(&cause.to_string());
        Fault::new(format!("{root} does not answer as {name}'s API does ({cause}); check `api_url`"))
    }

    fn unanswered(&self, error: &ureq::Error) -> Fault {
        let name = self.name;
        let root = &self.root;
        let cause = http::cause(error);
        Fault {
            status: None,
            wait: None,
            message: format!("cannot reach {name} at {root}: {cause}; check the network, and try again"),
        }
    }

    fn send(&self, method: &Method, url: &str, body: Option<&Value>, is_repeatable: bool) -> Result<Response<Body>> {
        with_retries(is_repeatable, || self.send_once(method, url, body))
    }

    fn send_once(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let mut response = self.follow(method, url, body).map_err(|error| self.unanswered(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let wait = named_wait(&response);
        let body = response.body_mut().read_to_vec().unwrap_or_default();
        let said = serde_json::from_slice(&body).map(|body| messages(&body).join(": ")).unwrap_or_default();
        // GitHub's secondary limit is a 403 that only its words tell from any other.
        if status == 429 || (status == 403 && (wait.is_some() || said.contains("rate limit"))) {
            return Err(self.limited(wait));
        }
        let said = if said.is_empty() { status.canonical_reason().unwrap_or_default() } else { &said };
        Err(self.refusal(status.as_u16(), said))
    }

    /// Follows redirects: one to another origin only to read, and without the token.
    fn follow(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Response<Body>, ureq::Error> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::builder().method(method).uri(&url).header("accept", "application/json");
            if let Some(token) = self.token.as_ref().filter(|_| same_origin(&url, &self.root)) {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            let response = match body {
                Some(body) => {
                    self.agent.run(request.header("content-type", "application/json").body(body.to_string())?)
                }
                None => self.agent.run(request.body(())?),
            }?;
            let status = response.status();
            let next = header(&response, "location").filter(|_| status.is_redirection()).map(|location| {
                let origin = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
                if location.starts_with('/') { origin + location } else { location.to_owned() }
            });
            let keeps_the_body = |next: &String| matches!(status.as_u16(), 307 | 308) && same_origin(next, &self.root);
            match next.filter(|next| body.is_none() || keeps_the_body(next)) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(ureq::Error::TooManyRedirects)
    }
}

/// Tries again after a rate limit and, if the request is repeatable, after a failure that may pass.
fn with_retries<T>(is_repeatable: bool, request: impl Fn() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match request() {
            Err(Fault { wait: Some(wait), .. }) if wait <= LONGEST_WAIT => thread::sleep(wait.max(pause)),
            Err(Fault { status: None | Some(500..), .. }) if is_repeatable => thread::sleep(pause),
            done => return done,
        }
    }
    request()
}

/// How long the headers say to wait before another request.
fn named_wait(response: &Response<Body>) -> Option<Duration> {
    let seconds = |name| header(response, name)?.trim().parse::<u64>().ok();
    let reset = seconds("x-ratelimit-reset").filter(|_| seconds("x-ratelimit-remaining") == Some(0));
    seconds("retry-after")
        .or(reset.map(|reset| reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())))
        .map(Duration::from_secs)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The words of an error, wherever a service puts them.
pub fn messages(error: &Value) -> Vec<String> {
    match error {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(messages).collect(),
        Value::Object(fields) => {
            let is_aside =
                |key: &str| ["documentation_url", "help", "status", "resource", "type", "path"].contains(&key);
            let is_told = |key: &str| !(fields.contains_key("message") && ["code", "field"].contains(&key));
            fields.iter().filter(|(key, _)| !is_aside(key) && is_told(key)).flat_map(|(_, it)| messages(it)).collect()
        }
        _ => Vec::new(),
    }
}
