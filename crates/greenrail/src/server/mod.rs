//! The HTTP server of `greenrail serve`. Every route must be added in [`router`], which puts it behind the [`Guard`].

mod connection;
mod dashboard;
mod guard;
pub(crate) mod health;
mod orphans;
mod token;

pub(crate) use guard::{Guard, host_name};
pub(crate) use orphans::OrphanReaper;
pub(crate) use token::Token;

use crate::{
    exit::{Error, Result},
    mcp,
};
use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    middleware::{self, Next},
    response::Response,
};
use greenrail_engine::{Kind, Service};
use std::{io, net::TcpListener, sync::Arc};
use tracing::debug;

pub(crate) fn router(service: Arc<Service>, reaper: OrphanReaper, guard: Guard) -> Router {
    dashboard::routes(service.clone())
        .merge(health::of_server(service.clone(), reaper))
        .route_service("/mcp", mcp::over_http(service))
        // Layers cover only the routes above them.
        .layer(DefaultBodyLimit::max(mcp::MAX_MESSAGE_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check_request))
}

/// Serves the routes on the listener. Returns only if the server fails.
pub(crate) async fn serve(listener: TcpListener, routes: Router) -> Result<()> {
    let served: io::Result<()> = async {
        listener.set_nonblocking(true)?;
        let routes = routes
            .layer(middleware::from_fn(log_request))
            .into_make_service_with_connect_info::<connection::Connection>();
        axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
    }
    .await;
    served.map_err(|cause| {
        Error::failed_because(
            Kind::Failed,
            format!("the server stopped: {cause}; its runs go on, so start it again"),
            cause,
        )
    })
}

/// Logs each request with its status. The query and the headers are left out, because they may hold the token.
async fn log_request(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let path = request.uri().path().to_owned();
    let response = next.run(request).await;
    debug!(%method, ?path, status = response.status().as_u16(), "handled an HTTP request");
    response
}
