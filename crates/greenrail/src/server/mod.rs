//! The HTTP server of `serve`. Every route goes in [`router`], and so behind the one [`Guard`].

mod caller;
mod dashboard;
mod guard;
pub(crate) mod health;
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

pub(crate) fn router(service: Arc<Service>, rounds: health::Rounds, guard: Guard) -> Router {
    dashboard::routes(service.clone())
        .merge(health::of_server(service.clone(), rounds))
        .route_service("/mcp", mcp::over_http(service))
        // Layers cover only the routes above them.
        .layer(DefaultBodyLimit::max(mcp::LARGEST_MESSAGE))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::admit))
}

/// Returns only if it fails.
pub(crate) async fn answer(listener: TcpListener, routes: Router) -> Result<()> {
    let served: io::Result<()> = async {
        listener.set_nonblocking(true)?;
        let routes = routes.into_make_service_with_connect_info::<caller::Caller>();
        axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
    }
    .await;
    served.map_err(|cause| Error::failed(format!("the server stopped: {cause}; its runs go on, so start it again")))
}
