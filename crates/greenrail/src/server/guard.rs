//! Checks every HTTP request before a route sees it: its host, its origin, its token, its size, and the process that
//! sent it.

use super::{Token, connection::Connection, dashboard, health::HEALTH_PATH};
use crate::mcp::MAX_MESSAGE_BYTES;
use axum::{
    Json,
    extract::{ConnectInfo, Query, Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use greenrail_engine::{Error, Kind};
use serde::Deserialize;
use std::{
    net::IpAddr,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};
use tracing::debug;

const EXCHANGE_PATH: &str = "/api/token";
const CODE_LIFETIME: Duration = Duration::from_secs(120);

pub(crate) struct Guard {
    token: Token,
    listens_on: IpAddr,
    /// For `--open`: a code that a browser can exchange for the token once, and when it was made.
    code: Mutex<Option<(Token, Instant)>>,
    /// The host names given with `--allow-host`, in lower case.
    names: Vec<String>,
}

/// Parses a value of `--allow-host`.
pub(crate) fn host_name(text: &str) -> Result<String, &'static str> {
    let is_bare = text.parse::<Authority>().is_ok_and(|authority| authority.host() == text) && !text.contains('*');
    if is_bare {
        Ok(text.to_ascii_lowercase())
    } else {
        Err("give a name alone, such as mcp.example.com, with no scheme or port")
    }
}

/// The middleware that refuses a request or passes it on. Either way it adds the security headers to the response.
pub(super) async fn check_request(
    State(guard): State<Arc<Guard>>,
    ConnectInfo(connection): ConnectInfo<Connection>,
    request: Request,
    next: Next,
) -> Response {
    let mut refusal = guard.refusal(&request);
    if refusal.is_none() && needs_token(&request) {
        refusal = connection.refusal().await.map(|why| (StatusCode::FORBIDDEN, why));
    }
    if let Some((status, reason)) = &refusal {
        debug!(status = status.as_u16(), reason, "the guard refused a request");
    }
    let mut response = match refusal {
        // A browser sends no token when it reloads the page. Give it the empty page, which holds no data, and whose
        // script has stored the token.
        Some((StatusCode::UNAUTHORIZED, _)) if wants_page(&request) => {
            (StatusCode::UNAUTHORIZED, dashboard::empty_page()).into_response()
        }
        Some((status, message)) => dashboard::error(status, &Error::refused(kind_of(status), message)),
        None if request.uri().path() == EXCHANGE_PATH => {
            Json(serde_json::json!({ "token": guard.token.reveal() })).into_response()
        }
        None => next.run(request).await,
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    // A URL may hold the token, so it must be neither cached nor sent on as a referrer.
    let security_headers = [
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, dashboard::SECURITY_POLICY),
    ];
    for (name, value) in security_headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn kind_of(status: StatusCode) -> Kind {
    match status {
        StatusCode::UNAUTHORIZED => Kind::Unauthorized,
        StatusCode::PAYLOAD_TOO_LARGE => Kind::InvalidArgument,
        _ => Kind::Forbidden,
    }
}

/// The value of a header. A value that is not valid text becomes an empty string, so that it fails a check and does not
/// skip it.
fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn needs_token(request: &Request) -> bool {
    !dashboard::is_public(request) && request.uri().path() != HEALTH_PATH
}

fn wants_page(request: &Request) -> bool {
    request.uri().path() == "/" && header_of(request, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"))
}

impl Guard {
    pub(crate) fn new(token: Token, listens_on: IpAddr, names: Vec<String>) -> Self {
        Self { token, listens_on, code: Mutex::default(), names }
    }

    /// A code to put into a browser's command line in place of the token, since every user can read command lines.
    pub(crate) fn new_code(&mut self) -> String {
        let code = Token::random();
        let text = code.reveal().to_owned();
        self.code = Mutex::new(Some((code, Instant::now())));
        text
    }

    fn spends_code(&self, request: &Request, offered: &str) -> bool {
        let mut code = self.code.lock().unwrap_or_else(PoisonError::into_inner);
        request.uri().path() == EXCHANGE_PATH
            && code.take_if(|(code, _)| code.is(offered)).is_some_and(|(_, made)| made.elapsed() < CODE_LIFETIME)
    }

    /// The status and the message with which to refuse a request, or `None` if it may pass.
    fn refusal(&self, request: &Request) -> Option<(StatusCode, String)> {
        let host = header_of(request, header::HOST).and_then(|host| host.parse().ok());
        let Some(host) = host.filter(|host| self.accepts_host(host)) else {
            let why = "this server does not answer to that Host; use the address that it printed, or start it with --allow-host NAME";
            return Some((StatusCode::FORBIDDEN, why.into()));
        };
        if header_of(request, header::ORIGIN).is_some_and(|origin| !self.is_own_origin(origin, &host)) {
            let why = "a page of another Origin may not call this server; open the address that it printed";
            return Some((StatusCode::FORBIDDEN, why.into()));
        }
        if needs_token(request) && !self.has_token(request) {
            let why = "the token is missing or wrong; send the one that greenrail serve printed, as `Authorization: Bearer TOKEN`";
            return Some((StatusCode::UNAUTHORIZED, why.into()));
        }
        // A body of unknown length is cut off at the same size where it is read.
        let length = header_of(request, header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok());
        if length.is_some_and(|length| length > MAX_MESSAGE_BYTES as u64) {
            let why = format!("the request is over the limit of {} MiB; send less at once", MAX_MESSAGE_BYTES >> 20);
            return Some((StatusCode::PAYLOAD_TOO_LARGE, why));
        }
        None
    }

    /// Whether the `Host` header names this server. Any other name may belong to a web page that has pointed it at this
    /// machine (DNS rebinding). The port is not checked, because tunnels change it.
    fn accepts_host(&self, host: &Authority) -> bool {
        match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || ip == self.listens_on || self.listens_on.is_unspecified() => true,
            _ => host.host().eq_ignore_ascii_case("localhost") || self.is_allowed_name(host),
        }
    }

    fn is_allowed_name(&self, host: &Authority) -> bool {
        self.names.contains(&host.host().to_ascii_lowercase())
    }

    /// Whether the `Origin` header is the dashboard's own. Another port of this machine is another origin. A proxy may
    /// rewrite `Host`, so a name from `--allow-host` is accepted even if `Host` differs.
    fn is_own_origin(&self, origin: &str, host: &Authority) -> bool {
        let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        let origin = authority.and_then(|authority| authority.parse::<Authority>().ok());
        origin.is_some_and(|origin| origin == *host || (origin.port().is_none() && self.is_allowed_name(&origin)))
    }

    fn has_token(&self, request: &Request) -> bool {
        #[derive(Deserialize)]
        struct TokenQuery {
            token: String,
        }
        let bearer = header_of(request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        bearer.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && (self.token.is(token.trim()) || self.spends_code(request, token))
        }) || Query::<TokenQuery>::try_from_uri(request.uri()).is_ok_and(|query| self.token.is(&query.token))
    }
}
