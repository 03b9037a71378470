//! Holds the stand-ins and our requests against the services' own Python SDKs.

use super::daytona::Daytona;
use super::service::{KEY, Service};
use super::vercel::Vercel;
use super::*;

/// One of every request that the backend makes.
async fn exercised(site: &dyn Site, service: &Service, url: &str) -> Value {
    let bench = Bench::on(site);
    bench.backend.write(&bench.place(), "note", b"tea").await.unwrap();
    service.set_all("stopped");
    assert_eq!(bench.run(sh("cat note")).await, (0, "tea".into()));
    json!({"url": url, "key": KEY, "requests": *service.requests.lock()})
}

#[tokio::test]
#[ignore = "needs the services' Python SDKs; run scripts/check_backend_sdks.sh"]
async fn the_official_sdks_agree() {
    let (daytona, vercel, folder) = (Daytona::start().await, Vercel::start().await, TempDir::new().unwrap());
    let stand_ins = json!({
        "daytona": exercised(&daytona, &daytona.service, &daytona.url).await,
        "vercel": exercised(&vercel, &vercel.service, &vercel.url).await,
    });
    std::fs::write(folder.path().join("stand-ins.json"), stand_ins.to_string()).unwrap();

    let mut script = std::process::Command::new(std::env::var_os("SDK_PYTHON").unwrap());
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/check_backend_sdks.py")).arg("stand-ins.json");
    script.env_clear().env("HOME", folder.path()).current_dir(folder.path());
    let output = output_of(script).await;
    println!("{}", output.text);
    assert!(output.ok);

    // Whatever we ask for, the SDK has asked for too.
    for (name, service) in [("daytona", &daytona.service), ("vercel", &vercel.service)] {
        let (requests, count) = (service.requests.lock(), stand_ins[name]["requests"].as_array().unwrap().len());
        let route = |request: &service::Request| {
            let is_id = |part: &&str| part.starts_with("talaria-") || part.parse::<u32>().is_ok();
            (request.method.clone(), request.path.split('/').filter(|part| !is_id(part)).collect::<Vec<_>>().join("/"))
        };
        let theirs: Vec<_> = requests[count..].iter().map(route).collect();
        for ours in requests[..count].iter().map(route) {
            assert!(theirs.contains(&ours), "{ours:?} is not among {theirs:?}");
        }
    }
}
