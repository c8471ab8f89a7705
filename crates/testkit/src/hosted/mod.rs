//! Stand-ins for hosted services, on loopback. Each keeps state, and refuses what its published description says that
//! the real one refuses. They cover only the requests that greenrail makes.

mod asana;
mod forge;
mod github;
mod gitlab;

pub use asana::{Asana, AsanaTask};
pub use forge::{Flavour, Forge, Issue, Job, Pull, Thread};

use serde_json::Value;
use std::{
    sync::{Arc, Mutex, MutexGuard},
    thread,
};
use tiny_http::{Header, Response, Server};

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

#[derive(Clone, Debug)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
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
    server: Arc<Server>,
    shared: Arc<Shared<S>>,
}

struct Shared<S> {
    service: Mutex<S>,
    requests: Mutex<Vec<Request>>,
    faults: Mutex<Vec<(String, InjectedFault)>>,
    unanswered: Mutex<Vec<tiny_http::Request>>,
}

impl<S: Service> Hosted<S> {
    pub fn start(service: S) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("listen on loopback"));
        let shared = Arc::new(Shared {
            service: Mutex::new(service),
            requests: Mutex::default(),
            faults: Mutex::default(),
            unanswered: Mutex::default(),
        });
        let hosted = Self { server: server.clone(), shared: shared.clone() };
        let origin = hosted.url();
        thread::spawn(move || server.incoming_requests().for_each(|http| shared.serve(http, &origin)));
        hosted
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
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

impl<S> Drop for Hosted<S> {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl<S: Service> Shared<S> {
    fn serve(&self, mut http: tiny_http::Request, origin: &str) {
        let request = Request::read(&mut http, origin);
        self.requests.lock().unwrap().push(request.clone());
        let line = format!("{} {}", request.method, request.path);
        let mut faults = self.faults.lock().unwrap();
        let fault = faults.iter().position(|(pattern, _)| line.contains(pattern)).map(|at| faults.remove(at).1);
        drop(faults);
        let act = || self.service.lock().unwrap().answer(&request);
        let reply = match fault {
            None => act(),
            Some(InjectedFault::Unanswered) => {
                act();
                return self.unanswered.lock().unwrap().push(http);
            }
            Some(InjectedFault::Instead(reply)) => reply,
            Some(InjectedFault::AfterActing(reply)) => {
                act();
                reply
            }
        };
        let mut response = Response::from_data(reply.body).with_status_code(reply.status);
        for (name, value) in reply.headers {
            response.add_header(Header::from_bytes(name, value).expect("an ASCII header"));
        }
        // The client may have been killed meanwhile.
        let _ = http.respond(response);
    }
}

impl Request {
    fn read(http: &mut tiny_http::Request, origin: &str) -> Self {
        let header = |name| http.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.to_string());
        let token = header("authorization").map(|value| value.strip_prefix("Bearer ").unwrap_or_default().to_owned());
        let has_user_agent = header("user-agent").is_some();
        let is_json = header("content-type").is_some_and(|it| it.contains("json"));
        let (path, query) = http.url().split_once('?').unwrap_or((http.url(), ""));
        let query =
            query.split('&').filter_map(|pair| pair.split_once('=')).map(|(key, it)| (decoded(key), decoded(it)));
        let method = http.method().to_string();
        let path = path.to_owned();
        let query = query.collect();
        let body = serde_json::from_reader(http.as_reader()).unwrap_or_default();
        let body = if is_json { body } else { Value::Null };
        Self { method, origin: origin.to_owned(), path, query, token, has_user_agent, body }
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

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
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
