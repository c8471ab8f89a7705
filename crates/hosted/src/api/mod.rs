//! A client for a hosted service's JSON API. It sends the token to that service only, follows pages and redirects,
//! retries where that is safe, and turns failures into an [`Error`].

mod response;
mod retry;

pub(crate) use response::error_messages;
pub use retry::at_most_once;

use crate::{
    address::same_origin,
    error::{Error, ErrorResponse, Result},
    http,
};
use greenrail_exec::Masker;
use greenrail_types::text;
use response::{next_page_link, redirect_target, requested_wait};
use retry::{LONGEST_WAIT, Repeat, with_retries};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{
    io::Read,
    time::{Duration, Instant},
};
use tracing::{debug, warn};
use ureq::{
    Agent, Body,
    http::{Method, Request, Response, Uri},
};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
pub(crate) const MAX_PAGES: usize = 200;
const MAX_RESPONSE_BYTES: u64 = 64 << 20;
const LOG_TAIL_BYTES: usize = 64 << 10;

const RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'~');

/// Escapes text for use as one part of a path, or as one value of a query.
pub(crate) fn percent_encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) struct Api {
    /// The service's name in messages, such as `GitHub`.
    service: &'static str,
    api_url: String,
    token: Option<String>,
    /// What the user should do if the service refuses access.
    access_advice: String,
    client: Agent,
}

impl Api {
    /// The token goes to the origin of `api_url`, and nowhere else.
    pub(crate) fn new(service: &'static str, api_url: &str, token: Option<String>, access_advice: String) -> Self {
        Self { service, api_url: api_url.to_owned(), token, access_advice, client: http::client(api_url, TIMEOUT) }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(self.send(&Method::GET, &self.url(path), None, Repeat::Harmless)?)
    }

    /// Sends a GraphQL query. GraphQL reports a rate limit in the body, with the status 200.
    pub(crate) fn graphql(&self, url: &str, body: &Value) -> Result<Value> {
        with_retries(Repeat::Harmless, || {
            let response = self.send_once(&Method::POST, url, Some(body))?;
            let wait = requested_wait(&response);
            let reply: Value = self.parse(response)?;
            let is_limited = error_messages(&reply["errors"]).iter().any(|message| message.contains("rate limit"));
            if is_limited { Err(self.rate_limited(wait)) } else { Ok(reply) }
        })
    }

    /// Sends a change that does no harm if it is made twice.
    pub(crate) fn update<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        self.parse(self.send(&method, &self.url(path), Some(body), Repeat::Harmless)?)
    }

    /// Creates something. The request is retried only after a rate limit, so call this within [`at_most_once`].
    pub(crate) fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.parse(self.send(&Method::POST, &self.url(path), Some(body), Repeat::Harmful)?)
    }

    /// Every page of a list. Only the query of a link to the next page is used, so a link cannot lead elsewhere.
    pub(crate) fn pages<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        let mut query = query.to_owned();
        while pages.len() < MAX_PAGES {
            let response = self.send(&Method::GET, &format!("{}?{query}", self.url(path)), None, Repeat::Harmless)?;
            let link = next_page_link(&response);
            let page: Value = self.parse(response)?;
            // Asana puts its link in the body, and not in a header.
            let link = link.or_else(|| Some(page["next_page"]["path"].as_str()?.to_owned()));
            pages.push(serde_json::from_value(page).map_err(|cause| self.unexpected_answer(&cause))?);
            match link.as_ref().and_then(|link| link.split_once('?')) {
                Some((_, next)) => query = next.to_owned(),
                None => return Ok(pages),
            }
        }
        Err(self.too_many_pages())
    }

    /// Every entry of a list whose pages are arrays. `query` is empty, or ends with `&`.
    pub(crate) fn list<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(path, &format!("{query}per_page=100"))?.into_iter().flatten().collect())
    }

    /// The end of a CI job's log. If that cannot be read, the text says why: the job's failure is still worth reporting.
    pub(crate) fn job_log(&self, path: &str) -> String {
        self.download_tail(path).unwrap_or_else(|error| {
            warn!(path, %error, "cannot read a CI job's log; reporting the job without it");
            format!("(Its log could not be read: {error})")
        })
    }

    pub(crate) fn too_many_pages(&self) -> Error {
        Error::TooManyPages { service: self.service, limit: MAX_PAGES }
    }

    /// Makes a service's text safe for a message: one short line, with the token masked.
    pub(crate) fn masked_line(&self, text: &str) -> String {
        text::headline(&Masker::new(&self.token).mask(text), 400)
    }

    fn download_tail(&self, path: &str) -> Result<String> {
        let mut body = self.send(&Method::GET, &self.url(path), None, Repeat::Harmless)?.into_body().into_reader();
        let mut tail = Vec::new();
        while body.by_ref().take(1 << 20).read_to_end(&mut tail).map_err(Error::LogDownload)? > 0 {
            tail.drain(..tail.len().saturating_sub(LOG_TAIL_BYTES));
        }
        Ok(String::from_utf8_lossy(&tail).into_owned())
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.api_url)
    }

    fn parse<T: DeserializeOwned>(&self, response: Response<Body>) -> Result<T> {
        let bytes = response.into_body().into_with_config().limit(MAX_RESPONSE_BYTES).read_to_vec();
        let bytes = bytes.map_err(|error| self.no_answer(error))?;
        serde_json::from_slice(&bytes).map_err(|cause| self.unexpected_answer(&cause))
    }

    fn send(&self, method: &Method, url: &str, body: Option<&Value>, repeat: Repeat) -> Result<Response<Body>> {
        with_retries(repeat, || self.send_once(method, url, body))
    }

    /// One attempt, with its redirects. Any status but a success is an error.
    fn send_once(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let response = self.follow_redirects(method, url, body)?;
        if response.status().is_success() { Ok(response) } else { Err(self.error_from(response)) }
    }

    /// A request without a body follows any redirect. One with a body follows only a redirect that keeps the method and
    /// the body (307 or 308), and stays with this service.
    fn follow_redirects(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Response<Body>> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let started = Instant::now();
            let result = self.exchange(method, &url, body);
            let elapsed = started.elapsed();
            let response = result.map_err(|error| {
                debug!(%method, url = host_and_path(&url), error = http::cause(&error), ?elapsed, "HTTP request failed");
                self.no_answer(error)
            })?;
            let status = response.status().as_u16();
            debug!(%method, url = host_and_path(&url), status, ?elapsed, "HTTP request");

            let Some(target) = redirect_target(&response, &url) else { return Ok(response) };
            let may_follow = body.is_none() || (matches!(status, 307 | 308) && same_origin(&target, &self.api_url));
            if !may_follow {
                debug!(to = host_and_path(&target), "not following a redirect of a request that has a body");
                return Ok(response);
            }
            debug!(to = host_and_path(&target), "following a redirect");
            url = target;
        }
        Err(self.no_answer(ureq::Error::TooManyRedirects))
    }

    /// One request and its response. The token is added only if `url` belongs to this service.
    fn exchange(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Response<Body>, ureq::Error> {
        let mut request = Request::builder().method(method).uri(url).header("accept", "application/json");
        if let Some(token) = &self.token
            && same_origin(url, &self.api_url)
        {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        match body {
            Some(body) => self.client.run(request.header("content-type", "application/json").body(body.to_string())?),
            None => self.client.run(request.body(())?),
        }
    }

    /// The error that a response with an error status stands for.
    fn error_from(&self, mut response: Response<Body>) -> Error {
        let status = response.status();
        let wait = requested_wait(&response);
        let body = response.body_mut().read_to_vec().unwrap_or_else(|error| {
            debug!(error = http::cause(&error), "cannot read the body of an error response; going by its status");
            Vec::new()
        });
        // A proxy's error page is not JSON. The name of the status is then the only explanation.
        let message = serde_json::from_slice(&body).map(|body| error_messages(&body).join(": ")).unwrap_or_default();
        // GitHub's secondary rate limit is a 403, which only its headers or its message tell from any other 403.
        if status == 429 || (status == 403 && (wait.is_some() || message.contains("rate limit"))) {
            return self.rate_limited(wait);
        }
        let message = if message.is_empty() { status.canonical_reason().unwrap_or_default() } else { &message };
        let response =
            ErrorResponse { service: self.service, status: status.as_u16(), message: self.masked_line(message) };
        let advice = self.access_advice.clone();
        match response.status {
            401 => Error::Unauthorized { response, advice },
            403 => Error::Forbidden { response, advice },
            404 => Error::Missing { response, advice },
            410 => Error::Gone(response),
            301..=308 | 405 => Error::Moved(response),
            500.. => Error::ServerFailed(response),
            // The services share no status for a duplicate: GitHub sends 422, and GitLab 409.
            _ if response.message.contains("already exists") => Error::AlreadyExists(response),
            _ => Error::Rejected(response),
        }
    }

    fn rate_limited(&self, wait: Option<Duration>) -> Error {
        Error::RateLimited { service: self.service, wait: wait.unwrap_or(LONGEST_WAIT) }
    }

    fn unexpected_answer(&self, cause: &serde_json::Error) -> Error {
        let detail = self.masked_line(&cause.to_string());
        Error::UnexpectedAnswer { service: self.service, api_url: self.api_url.clone(), detail }
    }

    fn no_answer(&self, source: ureq::Error) -> Error {
        Error::NoAnswer { service: self.service, api_url: self.api_url.clone(), source }
    }
}

/// An address for the log. It leaves out any user and password, and the query, which in a redirect may be a signature.
fn host_and_path(url: &str) -> String {
    match url.parse::<Uri>() {
        Ok(uri) => format!("{}{}", uri.host().unwrap_or_default(), uri.path()),
        Err(_) => "(not a valid address)".to_owned(),
    }
}
