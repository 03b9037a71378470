//! `talaria mcp login`. The browser comes back to a port here, or from another machine its address is pasted.

use std::net::Ipv4Addr;
use std::time::Duration;

use axum::http::Uri;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::cli::print;
use crate::config::Profile;
use crate::daemon::Parts;
use crate::message::Problem;
use crate::plugin::{Endpoint, Remote};

const PATIENCE: Duration = Duration::from_secs(600);

pub async fn run(profile: &Profile, name: &str) -> Result<(), Problem> {
    let parts = Parts::of(profile)?;
    let Endpoint::Remote(Remote { login: Some(login), .. }) = super::named(&parts, name)?.endpoint()? else {
        return Err(Problem::new(format!("{name} does not use OAuth"), "give it a `url` and `auth: oauth`"));
    };
    let deaf = |error| Problem::new(format!("cannot listen for the browser: {error}"), "change oauth.redirect_port");
    let port = profile.settings.mcp_servers.get(name).map_or(0, |settings| settings.oauth.redirect_port);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(deaf)?;
    let origin = format!("http://{}", listener.local_addr().map_err(deaf)?);
    let (address, pending) = login.begin(&format!("{origin}/callback")).await?;
    print(format!("Open this in a browser:\n\n{address}\n"));
    print("On another machine it ends at a page that does not load. Paste that page's address here.");

    let (pasted, mut addresses) = mpsc::channel(1);
    let visited = pasted.clone();
    let callback = async move |uri: Uri| {
        let _ = visited.try_send(format!("{origin}{uri}"));
        "You can close this page, and go back to the terminal."
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/callback", get(callback))).into_future());
    std::thread::spawn(move || {
        let line = std::io::stdin().lines().map_while(Result::ok).find(|line| !line.trim().is_empty());
        line.map(|line| pasted.try_send(line.trim().to_owned()))
    });
    let address = tokio::time::timeout(PATIENCE, addresses.recv()).await.ok().flatten();
    pending.finish(&address.ok_or_else(|| Problem::new("the browser did not come back", "try again"))?).await?;
    print("Logged in.");
    super::test(&parts, name).await
}
