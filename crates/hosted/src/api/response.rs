//! Reads the parts of an HTTP response that all services share: waits, links, redirects and error messages.

use serde_json::Value;
use std::time::{Duration, SystemTime};
use ureq::{Body, http::Response};

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// How long the headers say to wait before another request.
pub(super) fn requested_wait(response: &Response<Body>) -> Option<Duration> {
    let number = |name| header(response, name)?.trim().parse::<u64>().ok();
    if let Some(seconds) = number("retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    // GitHub sends the time of the next reset with every response. It matters only when no request is left.
    if number("x-ratelimit-remaining") != Some(0) {
        return None;
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    Some(Duration::from_secs(number("x-ratelimit-reset")?.saturating_sub(now)))
}

/// The address of a list's next page, from a header such as `Link: <URL>; rel="next"`.
pub(super) fn next_page_link(response: &Response<Body>) -> Option<String> {
    let next = header(response, "link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(next.split('>').next()?.to_owned())
}

/// Where the response to a request for `url` redirects to, if it does.
pub(super) fn redirect_target(response: &Response<Body>, url: &str) -> Option<String> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = header(response, "location")?;
    if location.starts_with('/') {
        let origin = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        Some(origin + location)
    } else {
        Some(location.to_owned())
    }
}

/// The messages in the JSON of an error. Each service nests them differently, so this collects all texts but those
/// under keys that explain nothing.
pub(crate) fn error_messages(error: &Value) -> Vec<String> {
    match error {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(error_messages).collect(),
        Value::Object(fields) => {
            let explains = |key: &str| match key {
                "documentation_url" | "help" | "status" | "resource" | "type" | "path" => false,
                // A message says the same in better words.
                "code" | "field" => !fields.contains_key("message"),
                _ => true,
            };
            fields.iter().filter(|(key, _)| explains(key)).flat_map(|(_, value)| error_messages(value)).collect()
        }
        _ => Vec::new(),
    }
}
