//! Serves the dashboard's scripts, styles and icon. They are built into the binary from `web/`, and hold nothing
//! private.

use crate::pages::drawing::STYLE;
use axum::{
    extract::{Path, Request},
    http::{Method, StatusCode, header},
    response::{Html, IntoResponse, Response},
};

pub(crate) const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! embedded {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../web/", $name)))
    };
}

const FILES: &[(&str, &str)] = &[
    ("base.css", STYLE[0]),
    ("drawing.css", STYLE[1]),
    embedded!("dashboard.css"),
    embedded!("forms.css"),
    embedded!("lists.css"),
    embedded!("diff.css"),
    embedded!("log.css"),
    embedded!("icon.svg"),
    embedded!("main.js"),
    embedded!("api.js"),
    embedded!("alerts.js"),
    embedded!("dom.js"),
    embedded!("patch.js"),
    embedded!("place.js"),
    embedded!("drafts.js"),
    embedded!("forms.js"),
    embedded!("start.js"),
    embedded!("pictures.js"),
    embedded!("log.js"),
    embedded!("diff.js"),
    embedded!("comments.js"),
];

fn find(name: &str) -> Option<&'static str> {
    FILES.iter().find(|(known, _)| *known == name).map(|(_, content)| *content)
}

/// Whether the request is for one of these files. They need no token, because a browser fetches them by itself.
pub(crate) fn is_public(request: &Request) -> bool {
    request.method() == Method::GET && request.uri().path().strip_prefix("/assets/").and_then(find).is_some()
}

/// The page that the dashboard starts from. It holds no data: its script fetches that with the token.
pub(crate) fn empty_page() -> Html<&'static str> {
    Html(include_str!("../../../web/index.html"))
}

pub(super) async fn asset(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    find(&name).map(|content| ([(header::CONTENT_TYPE, kind)], content)).ok_or(StatusCode::NOT_FOUND).into_response()
}
