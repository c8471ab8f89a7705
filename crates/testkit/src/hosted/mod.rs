//! Stand-ins for hosted services, on loopback. Each keeps state, and refuses what its published description says that
//! the real one refuses. They cover only the requests that greenrail makes.

mod asana;
mod forge;
mod github;
mod gitlab;

pub use crate::http::Reply;
pub use asana::{Asana, AsanaTask};
pub use forge::{Flavour, Forge, Issue, Job, Pull, Thread};

use crate::http::{self, Server};
use serde_json::Value;
use std::sync::{Arc, Mutex, MutexGuard};

/// A token that may do everything.
pub const TOKEN: &str = "stand-in*token*that-writes";
/// A token that may only read.
pub const WEAK_TOKEN: &str = "stand-in*token*that-reads";

pub trait Service: Send + 'static {
    fn answer(&mut self, request: &Request) -> Reply;
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// `http://127.0.0.1:PORT`.
    pub origin: String,
    /// The path as it was sent, still percent-encoded.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub token: Option<String>,
    pub has_user_agent: bool,
    /// `Null` unless the body was sent as JSON.
    pub body: Value,
}

/// What goes wrong with one request.
pub enum InjectedFault {
    /// The service does nothing, and the client gets this reply.
    Instead(Reply),
    /// The service acts, and a gateway answers in its place.
    AfterActing(Reply),
    /// The service acts, and no answer ever comes.
    Unanswered,
}

/// An HTTP server for one stand-in. It stops when it is dropped.
pub struct Hosted<S> {
    server: Server,
    shared: Arc<Shared<S>>,
}

struct Shared<S> {
    service: Mutex<S>,
    requests: Mutex<Vec<Request>>,
    faults: Mutex<Vec<(String, InjectedFault)>>,
}

impl<S: Service> Hosted<S> {
    pub fn start(service: S) -> Self {
        let shared =
            Arc::new(Shared { service: Mutex::new(service), requests: Mutex::default(), faults: Mutex::default() });
        let serving = shared.clone();
        Self { server: Server::start(move |http| serving.serve(http)), shared }
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    pub fn state(&self) -> MutexGuard<'_, S> {
        self.shared.service.lock().unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The requests that could change something, as `METHOD PATH`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.requests().into_iter().filter(|it| it.method != "GET" && !it.path.ends_with("/graphql"));
        writes.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    /// Applies a fault to the next request whose `METHOD PATH` contains `pattern`.
    pub fn fail_next(&self, pattern: &str, fault: InjectedFault) {
        self.shared.faults.lock().unwrap().push((pattern.to_owned(), fault));
    }
}

impl<S: Service> Shared<S> {
    fn serve(&self, http: &http::Request) -> Option<Reply> {
        let request = Request::read(http);
        self.requests.lock().unwrap().push(request.clone());
        let line = format!("{} {}", request.method, request.path);
        let mut faults = self.faults.lock().unwrap();
        let fault = faults.iter().position(|(pattern, _)| line.contains(pattern)).map(|at| faults.remove(at).1);
        drop(faults);
        let act = || self.service.lock().unwrap().answer(&request);
        match fault {
            None => Some(act()),
            Some(InjectedFault::Unanswered) => {
                act();
                None
            }
            Some(InjectedFault::Instead(reply)) => Some(reply),
            Some(InjectedFault::AfterActing(reply)) => {
                act();
                Some(reply)
            }
        }
    }
}

impl Request {
    fn read(request: &http::Request) -> Self {
        let header = |name| http::header(request, name);
        let pairs = request.uri().query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let is_json = header("content-type").is_some_and(|it| it.contains("json"));
        Self {
            method: request.method().to_string(),
            origin: format!("http://{}", header("host").unwrap_or_default()),
            path: request.uri().path().to_owned(),
            query: pairs.map(|(key, it)| (decoded(key), decoded(it))).collect(),
            token: header("authorization").map(|value| value.strip_prefix("Bearer ").unwrap_or_default().to_owned()),
            has_user_agent: header("user-agent").is_some(),
            body: if is_json { serde_json::from_slice(request.body()).unwrap_or_default() } else { Value::Null },
        }
    }

    fn param(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The decoded parts of the path below `root`.
    fn parts(&self, root: &str) -> Vec<String> {
        self.path.strip_prefix(root).into_iter().flat_map(|rest| rest.split('/')).map(decoded).collect()
    }

    /// One page of a list, and a `Link` to the next, as both forges give them.
    fn page(&self, all: Vec<Value>, default_size: usize, wrap: impl FnOnce(Vec<Value>) -> Value) -> Reply {
        let number = |name| self.param(name).and_then(|value| value.parse::<usize>().ok()).filter(|number| *number > 0);
        let size = number("per_page").unwrap_or(default_size).min(100);
        let page = number("page").unwrap_or(1);
        let has_more = all.len() > page * size;
        let reply = Reply::json(200, wrap(all.into_iter().skip((page - 1) * size).take(size).collect()));
        let link = |page: usize, rel| {
            let kept = self.query.iter().filter(|(key, _)| key != "page");
            let query: String = kept.map(|(key, value)| format!("{}={}&", encoded(key), encoded(value))).collect();
            format!("<{}{}?{query}page={page}>; rel=\"{rel}\"", self.origin, self.path)
        };
        let links = [Some(link(1, "first")), has_more.then(|| link(page + 1, "next"))];
        reply.header("link", links.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

impl Service for Forge {
    fn answer(&mut self, request: &Request) -> Reply {
        match self.flavour {
            Flavour::GitHub => github::answer(self, request),
            Flavour::GitLab => gitlab::answer(self, request),
        }
    }
}

/// A server that gives one answer to everything, such as the storage that a log is redirected to.
impl Service for Reply {
    fn answer(&mut self, _: &Request) -> Reply {
        self.clone()
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
