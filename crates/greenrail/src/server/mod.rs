//! The HTTP server of `serve`. Every route goes in [`router`], and so behind the one [`Guard`].

mod dashboard;
mod guard;
mod token;

pub(crate) use guard::{Guard, host_name};
pub(crate) use token::Token;

use crate::{
    exit::{Error, Result},
    mcp,
};
use axum::{Router, extract::DefaultBodyLimit, middleware};
use greenrail_engine::Service;
use std::{io, net::TcpListener, sync::Arc};

fn router(service: Arc<Service>, guard: Guard) -> Router {
    dashboard::routes(service.clone())
        .route_service("/mcp", mcp::over_http(service))
        // Layers cover only the routes above them.
        .layer(DefaultBodyLimit::max(mcp::LARGEST_MESSAGE))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::admit))
}

/// Returns only if it fails.
pub(crate) async fn serve(listener: TcpListener, service: Arc<Service>, guard: Guard) -> Result<()> {
    let served: io::Result<()> = async {
        listener.set_nonblocking(true)?;
        axum::serve(tokio::net::TcpListener::from_std(listener)?, router(service, guard)).await
    }
    .await;
    served.map_err(|cause| Error::failed(format!("the server stopped: {cause}; its runs go on, so start it again")))
}
