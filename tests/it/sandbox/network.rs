//! Commands reach listed hosts through the proxy, and nothing else on this machine.

use std::net::SocketAddr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener};

use axum::Router;
use axum::routing::{get, post};
use talaria::sandbox::{Hosts, is_public};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::host::{Host, Kernel};
use crate::support::*;
use crate::terminal::sh;

/// Returns its address and port.
async fn site() -> String {
    let routes = Router::new().route("/", get(async || "the page")).route("/echo", post(async |body: String| body));
    serve(routes).await.replace("http://", "")
}

#[test]
fn only_addresses_on_the_internet_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.169.254 172.31.0.1 192.168.1.1 168.63.129.16 224.0.0.1 \
        255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
    for (addresses, expected) in [(private, false), ("8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::808:808", true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_listed_name_address_or_range_opens_itself_alone() {
    let hosts = Hosts(["NAS.lan", "10.0.0.5:22", "192.168.1.0/24", "[fd00::1]:80"].map(String::from).into());
    for (host, address, expected) in [
        ("nas.lan", "10.9.9.9:445", true),
        ("other.lan", "10.9.9.9:445", false),
        ("any", "10.0.0.5:22", true),
        ("any", "10.0.0.5:23", false),
        ("any", "[::ffff:192.168.1.7]:80", true),
        ("any", "192.168.2.7:80", false),
        ("any", "[fd00::1]:80", true),
        ("any", "[fd00::1]:81", false),
    ] {
        assert_eq!(hosts.allows(host, address.parse::<SocketAddr>().unwrap()), expected, "{host} at {address}");
    }
}

#[tokio::test]
async fn a_listed_host_is_reached_and_a_denial_names_the_setting() {
    let (listed, unlisted) = (site().await, site().await);
    for host in Host::all() {
        let gw = host.start(json!({"sandbox": {"hosts": [listed]}})).await;
        let allowed = format!("curl -s {listed}; curl -sp {listed}; curl -s -d posted {listed}/echo");
        assert_has(sh(&gw, &allowed).await, &["the pagethe pageposted"]);
        for way in ["-s", "-sp"] {
            let refused = sh(&gw, &format!("curl {way} -o /dev/null {unlisted}")).await;
            assert_has(refused, &[&unlisted, "sandbox.hosts"]);
        }
        assert_has(gw.telegram.texts(OWNER).join("\n"), &["🔒", "sandbox.hosts"]);
        let around = sh(&gw, &format!("curl -sS --noproxy '*' {listed} {unlisted}")).await;
        assert_lacks(&around, &["the page"]);
        assert_has(around, &["sandbox.hosts"]);
        assert_has(sh(&gw, "curl -s --noproxy '*' $http_proxy").await, &["takes CONNECT"]);
    }
}

#[tokio::test]
async fn the_hosts_sockets_are_out_of_reach() {
    for host in Host::all() {
        let (folder, name) = (host.folder(&[]), format!("talaria-test-{}", fastrand::u64(..)));
        let path = folder.path().join("socket");
        let _by_path = UnixListener::bind(&path).unwrap();
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
        let _by_name = UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let datagrams = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let gw = host.start(json!({})).await;
        for address in [path.display().to_string(), format!("\\0{name}")] {
            let script = format!("python3 -c 'from socket import *; socket(AF_UNIX).connect(\"{address}\")'");
            assert_has(sh(&gw, &script).await, &["Errno", "exit code 1"]);
        }
        sh(&gw, &format!("echo hi > /dev/udp/127.0.0.1/{}", datagrams.local_addr().unwrap().port())).await;
        datagrams.set_nonblocking(true).unwrap();
        assert!(datagrams.recv(&mut [0; 8]).is_err());
    }
}

#[tokio::test]
async fn a_server_is_reached_by_its_own_audience_alone() {
    for host in Host::with(Kernel::Whole) {
        let gw = host.start(json!({"permissions": {"allow": [{"tool": "terminal"}]}})).await;
        let server = "echo served > page; python3 -m http.server -b 127.0.0.1 8000";
        gw.use_tool(dm(OWNER, "serve"), "terminal", json!({"command": server, "background": true})).await;
        assert_has(sh(&gw, "until curl -s localhost:8000/page; do sleep 0.05; done").await, &["served"]);
        let other = gw.use_tool(dm(ANA, "get"), "terminal", json!({"command": "curl -s localhost:8000/page"})).await;
        assert_has(other, &["exit code 7"]);
    }
}

#[tokio::test]
async fn traffic_goes_on_through_the_daemons_own_proxy() {
    let (listed, unlisted) = (site().await, site().await);
    let upstream = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"sandbox": {"hosts": [listed]}}));
    gw.env.insert("HTTPS_PROXY".into(), format!("http://user:word@{}", upstream.local_addr().unwrap()));
    gw.run().await;
    let heard = tokio::spawn(async move {
        let (mut stream, mut head) = (upstream.accept().await.unwrap().0, Vec::new());
        while !head.ends_with(b"\r\n\r\n") {
            head.push(stream.read_u8().await.unwrap());
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nchained").await.unwrap();
        let _ = stream.read_to_end(&mut Vec::new()).await;
        String::from_utf8(head).unwrap()
    });
    let result = sh(&gw, &format!("curl -sp {unlisted}; curl -sp {listed}; env")).await;
    assert_has(&result, &["chained", "sandbox.hosts"]);
    assert_lacks(result, &["user:word"]);
    assert_has(heard.await.unwrap(), &[&format!("CONNECT {listed} "), "Basic dXNlcjp3b3Jk"]);
}
