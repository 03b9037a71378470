//! Changing a profile's settings and secrets loses nothing, and touches no other profile.

use futures_util::future::join_all;

use crate::support::*;

async fn set_secret(gw: &Gateway, name: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("value-of-{name}")).unwrap();
    let mut command = gw.command(&["secret", "set", name]);
    command.stdin(file.reopen().unwrap());
    output_of(command).await
}

async fn set(gw: &Gateway, key: &str, value: &str) {
    let output = gw.cli(&["config", "set", key, value]).await;
    assert!(output.ok, "{}", output.text);
}

#[tokio::test]
async fn changes_made_at_once_all_survive() {
    let gw = Gateway::prepare().await;
    let poet = gw.add_profile("poet").await;
    let names = ["S_1", "S_2", "S_3", "S_4", "S_5", "S_6"];
    for output in join_all(names.iter().flat_map(|name| [set_secret(&gw, name), set_secret(&poet, name)])).await {
        assert!(output.ok, "{}", output.text);
    }
    for profile in [&gw, &poet] {
        assert_has(profile.cli(&["secret", "list"]).await.text, &names);
    }
    let keys = ["limits.steps_per_turn", "limits.bot_hops", "limits.concurrent_turns", "budgets.person_per_day"];
    join_all(keys.map(|key| set(&gw, key, "7"))).await;
    for key in keys {
        assert_eq!(gw.cli(&["config", "get", key]).await.text, "7\n");
    }
}

#[tokio::test]
async fn a_lost_key_is_not_replaced() {
    let gw = Gateway::prepare().await;
    let poet = gw.add_profile("poet").await;
    assert!(set_secret(&poet, "A").await.ok);
    std::fs::remove_file(gw.root().join("secret.key")).unwrap();
    assert_has(set_secret(&gw, "B").await.text, &["there is no key", "poet/secrets.age", "put the key back"]);
    assert!(!gw.root().join("secret.key").exists());
    std::fs::remove_file(poet.home().join("secrets.age")).unwrap();
    assert!(set_secret(&gw, "B").await.ok);
}

#[tokio::test]
async fn a_password_is_masked_in_its_own_profile_only() {
    let mut gw = Gateway::prepare().await;
    let poet = gw.add_profile("poet").await;
    poet.add_secret("DB_PASSWORD", "postgres");
    gw.run().await;
    poet.is_polling().await;
    for (profile, shown) in [(&poet, "[secret]"), (&gw, "postgres")] {
        assert_eq!(profile.ask(dm(OWNER, "install postgres")).await, [format!("re: install {shown}")]);
        profile.write("workspace/compose.yaml", "image: postgres");
        let read = profile.use_tool(dm(OWNER, "read"), "read_file", json!({"path": "compose.yaml"})).await;
        assert_has(read, &[&format!("image: {shown}")]);
    }
}

#[tokio::test]
async fn utf_16_is_read_and_a_stray_byte_matters_only_in_a_value() {
    let gw = Gateway::prepare().await;
    gw.write("config.yaml", b"# caf\xe9\ntimezone: ${ZONE} # \xe9\n");
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| "\u{feff}ZONE=UTC\r\n".encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for env in [utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes), b"# caf\xe9\nZONE=UTC # \xe9\n".to_vec()] {
        gw.write(".env", env);
        assert_has(gw.cli(&["config", "check"]).await.text, &["is valid"]);
    }
    gw.write(".env", b"# caf\xe9\nZONE=UTC\nA=caf\xe9\n");
    assert_has(gw.cli(&["config", "check"]).await.text, &[".env, line 3", "UTF-8"]);
}

#[tokio::test]
async fn a_text_is_saved_as_typed_and_items_keep_their_comments() {
    let gw = Gateway::prepare().await;
    let list = "    allow_from:\n      - 1002  # Ana\n      # next door\n      - '1003' # Ben\n      - 1004 # Cy\n";
    gw.write("config.yaml", format!("platforms:\n  telegram:\n{list}"));
    for typed in ["hey #bot", "it's #1", "5 #five", "+49", "&co bot", "plain"] {
        set(&gw, "platforms.telegram.wake_words", typed).await;
        assert_eq!(gw.cli(&["config", "get", "platforms.telegram.wake_words"]).await.text.trim_end(), typed);
    }
    set(&gw, "budgets.person_per_day", "2.50").await;
    set(&gw, "platforms.telegram.allow_from", "[1003, 1005, 1002]").await;
    assert_has(gw.read("config.yaml"), &["# next door\n    - 1003 # Ben\n    - 1005\n    - 1002  # Ana\n", "plain\n"]);
    set(&gw, "platforms.telegram.allow_from", "1002, 1005").await;
    assert_has(gw.read("config.yaml"), &["# 1002  # Ana\n"]);
    assert_lacks(gw.read("config.yaml"), &["Cy", "Ben"]);
}

#[tokio::test]
async fn an_export_names_the_links_it_leaves_out_and_holds_no_scratch() {
    let gw = Gateway::start().await;
    for file in ["workspace/a.txt", "sandbox/left.txt", "container-tmp/left.txt"] {
        gw.write(file, "text");
    }
    std::os::unix::fs::symlink("a.txt", gw.home().join("workspace/latest")).unwrap();
    let archive = gw.root().with_file_name("out.tar.gz").display().to_string();
    let said = gw.cli(&["profile", "export", "default", "-o", &archive]).await.text;
    assert_has(said, &["Left out", "workspace/latest", "a link to \"a.txt\""]);
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(archive).unwrap()));
    let names: String = archive.entries().unwrap().map(|entry| format!("{:?}", entry.unwrap().path())).collect();
    assert_has(&names, &["workspace/a.txt"]);
    assert_lacks(&names, &["sandbox", "container-tmp"]);
}

#[tokio::test]
async fn a_host_that_could_never_match_is_refused_with_its_spelling() {
    let gw = Gateway::prepare().await;
    for (host, said) in [
        ("http://nas.local:8080/", "write `nas.local:8080`"),
        ("nas.local/share", "write `nas.local`"),
        ("[fd00:0::1]", "write `fd00::1`"),
        ("*.lan", "line 2"),
        ("nas.local:http", "never match"),
        ("NAS.local:80", "is valid"),
        ("[fd00::1]:80", "is valid"),
        ("192.168.1.0/24", "is valid"),
    ] {
        gw.write("config.yaml", format!("sandbox:\n  hosts: ['{host}']\n"));
        assert_has(gw.cli(&["config", "check"]).await.text, &[said]);
    }
}
