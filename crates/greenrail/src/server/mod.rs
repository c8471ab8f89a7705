//! The HTTP server of `serve`. Every route goes in [`router`], and so behind the one [`Guard`].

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
use axum::{Router, extract::DefaultBodyLimit, middleware};
use greenrail_engine::Service;
use std::{io, net::TcpListener, sync::Arc};

pub(crate) fn router(service: Arc<Service>, reaper: OrphanReaper, guard: Guard) -> Router {
    dashboard::routes(service.clone())
        .merge(health::of_server(service.clone(), reaper))
        .route_service("/mcp", mcp::over_http(service))
        // Layers cover only the routes above them.
        .layer(DefaultBodyLimit::max(mcp::MAX_MESSAGE_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check_request))
}

/// Returns only if it fails.
pub(crate) async fn serve(listener: TcpListener, routes: Router) -> Result<()> {
    let served: io::Result<()> = async {
        listener.set_nonblocking(true)?;
        let routes = routes.into_make_service_with_connect_info::<connection::Connection>();
        axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
    }
    .await;
    served.map_err(|cause| Error::failed(format!("the server stopped: {cause}; its runs go on, so start it again")))
}
