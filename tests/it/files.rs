//! The file tools: files as people save them, and the workspace's bounds.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

async fn tool(gw: &Gateway, name: &str, arguments: Value) -> String {
    gw.use_tool(dm(OWNER, "go on"), name, arguments).await
}

async fn patch(gw: &Gateway, body: &str) -> String {
    tool(gw, "patch", json!({"mode": "patch", "patch": format!("*** Begin Patch\n{body}\n*** End Patch")})).await
}

async fn with_files(files: &[(&str, &str)]) -> Gateway {
    let gw = Gateway::start().await;
    for (path, content) in files {
        gw.write(&format!("workspace/{path}"), content);
    }
    gw
}

fn bytes(gw: &Gateway, path: &str) -> Option<Vec<u8>> {
    fs::read(gw.home().join("workspace").join(path)).ok()
}

#[tokio::test]
async fn a_file_is_written_and_read_page_by_page() {
    let gw = with_files(&[("empty", ""), ("a.out", "\x7fELF\0\0")]).await;
    let content: String = (1..=600).map(|n| format!("line {n}\n")).collect();
    tool(&gw, "write_file", json!({"path": "new/notes.txt", "content": content})).await;
    assert_eq!(gw.read("workspace/new/notes.txt"), content);
    gw.write("workspace/paper.pdf", pdf(&["Of tea", "Of cake"]));
    for (arguments, expected) in [
        (json!({"path": "new/notes.txt"}), "500|line 500\n[Lines 1-500 of 600. Go on with offset 501.]"),
        (json!({"path": "new/notes.txt", "offset": 7, "limit": 1}), "7|line 7\n[Lines 7-7"),
        (json!({"path": "new/notes.txt", "offset": u64::MAX, "limit": u64::MAX}), "ends at line 600"),
        (json!({"path": "paper.pdf", "offset": 4}), "4|[Page 2 of 2]\n5|Of cake"),
        (json!({"path": "empty"}), "is empty"),
        (json!({"path": "a.out"}), "binary file of 6 bytes"),
        (json!({"path": "absent"}), "absent"),
    ] {
        assert_has(tool(&gw, "read_file", arguments).await, &[expected]);
    }
    gw.write("workspace/wide", format!("{}\n", "字".repeat(5000)).repeat(20));
    assert_has(tool(&gw, "read_file", json!({"path": "wide"})).await, &["字\n[Lines 1-4 of 20."]);
}

#[tokio::test]
async fn files_as_people_save_them_are_read_searched_and_patched_alike() {
    let gw = Gateway::start().await;
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.trim_end().replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in savers {
        gw.write("workspace/f", save("一\n二😀\n三\n"));
        assert_eq!(tool(&gw, "read_file", json!({"path": "f"})).await, "1|一\n2|二😀\n3|三");
        assert_eq!(tool(&gw, "search_files", json!({"pattern": "^[一三]$"})).await, "f:1:一\nf:3:三");
        tool(&gw, "patch", json!({"path": "f", "old_string": "😀\n三", "new_string": "\n半\n三"})).await;
        assert_eq!(bytes(&gw, "f"), Some(save("一\n二\n半\n三\n")));
        patch(&gw, "*** Update File: f\n@@\n-一\n+壹\n 二\n@@\n 三\n+四").await;
        assert_eq!(bytes(&gw, "f"), Some(save("壹\n二\n半\n三\n四\n")));
    }
    gw.write("workspace/mixed", "a\r\nb\nc\r\nb\n");
    tool(&gw, "patch", json!({"path": "mixed", "old_string": "b", "new_string": "B", "replace_all": true})).await;
    assert_eq!(gw.read("workspace/mixed"), "a\r\nB\nc\r\nB\n");
    gw.write("workspace/latin", b"caf\xe9 au lait");
    assert_has(
        tool(&gw, "patch", json!({"path": "latin", "old_string": "au", "new_string": "o"})).await,
        &["not UTF-8"],
    );
    assert_eq!(bytes(&gw, "latin").unwrap(), b"caf\xe9 au lait");
}

#[tokio::test]
async fn a_huge_line_of_wide_characters_passes_every_cap() {
    let gw = Gateway::start().await;
    for shift in 0..4 {
        let half = "a".repeat(shift) + &"漢😀".repeat(40_000);
        gw.write("workspace/f", format!("{half}needle{half}"));
        let replace = |old: &str| json!({"path": "f", "old_string": old, "new_string": "pin"});
        for (name, arguments, expected) in [
            ("read_file", json!({"path": "f"}), "read_result"),
            ("search_files", json!({"pattern": "needle"}), "😀needle"),
            ("patch", replace(&format!("{}!", "漢😀".repeat(300))), "nearest text"),
            ("patch", replace("needle"), "Changed f."),
        ] {
            let result = tool(&gw, name, arguments).await;
            assert_has(&result, &[expected]);
            assert_lacks(&result, &["\u{fffd}"]);
        }
        assert_eq!(gw.read("workspace/f"), format!("{half}pin{half}"));
    }
}

#[tokio::test]
async fn a_match_that_is_missing_or_ambiguous_is_explained() {
    let code = "def one():\n    return total\n\ndef two():\n    return total\n";
    let gw = with_files(&[("a.py", code)]).await;
    for (old, expected) in [
        ("return total", "2 places, at lines 2, 5"),
        ("def two():\n\treturn total", "4|def two():\n5|    return total"),
        ("zebra", "nor anything like it"),
        ("", "empty"),
    ] {
        assert_has(
            tool(&gw, "patch", json!({"path": "a.py", "old_string": old, "new_string": "x"})).await,
            &[expected],
        );
    }
    let change = "-    return total\n+    return 2";
    assert_has(patch(&gw, &format!("*** Update File: a.py\n{change}")).await, &["hunk 1 matches 2 places"]);
    assert_has(patch(&gw, "--- a/a.py\n+++ b/a.py").await, &["*** Update File: path"]);
    let elsewhere = json!({"path": "b.py", "patch": "*** Delete File: a.py"});
    assert_has(tool(&gw, "patch", elsewhere).await, &["other than `path`"]);
    assert_eq!(gw.read("workspace/a.py"), code);
    patch(&gw, &format!("*** Update File: a.py\n@@ def two @@\n{change}")).await;
    assert_eq!(gw.read("workspace/a.py"), "def one():\n    return total\n\ndef two():\n    return 2\n");
}

#[tokio::test]
async fn a_patch_of_many_files_applies_whole_or_not_at_all() {
    let gw = with_files(&[("a", "old\n"), ("-it's gone", "x"), ("run.sh", "true\n"), ("taken", "mine")]).await;
    fs::set_permissions(gw.home().join("workspace/run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let body = "*** Update File: a\n-old\n+new\n*** Delete File: -it's gone\n*** Add File: b\n+hello\n\
        *** Update File: run.sh\n*** Move to: bin/run.sh\n-true\n+false";
    let state = || ["a", "-it's gone", "b", "run.sh", "bin/run.sh", "taken"].map(|path| bytes(&gw, path));
    let before = state();
    for spoiler in [
        "*** Update File: taken\n-theirs\n+ours",
        "*** Add File: taken\n+ours",
        "*** Delete File: absent",
        "*** Add File: taken/below\n+fails only when it is written",
        "*** Add File: ../outside\n+x",
    ] {
        assert_has(patch(&gw, &format!("{body}\n{spoiler}")).await, &["nothing was changed"]);
        assert_eq!(state(), before, "{spoiler}");
    }
    assert_has(patch(&gw, body).await, &["Changed a.", "Added b.", "Moved run.sh to bin/run.sh.", "Deleted -it's"]);
    let after = [Some("new\n"), None, Some("hello\n"), None, Some("false\n"), Some("mine")];
    assert_eq!(state(), after.map(|content| content.map(Vec::from)));
    assert_eq!(gw.home().join("workspace/bin/run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn a_search_honours_gitignore_and_pages_in_a_steady_order() {
    let gw = with_files(&[
        (".gitignore", "/build/\nskipped.rs\n/src/made.rs\n"),
        ("build/out.rs", "tea\n"),
        ("skipped.rs", "tea\n"),
        ("src/made.rs", "tea\n"),
        ("blob", "\0tea\n"),
        ("notes.md", "before\ntea\nafter\n"),
        ("src/main.rs", "tea\nmore tea\n"),
    ])
    .await;
    for (arguments, expected) in [
        (json!({"pattern": "tea"}), "notes.md:2:tea\nsrc/main.rs:1:tea\nsrc/main.rs:2:more tea"),
        (json!({"pattern": "tea", "output_mode": "count"}), "notes.md:1\nsrc/main.rs:2"),
        (json!({"pattern": "tea", "output_mode": "files_only", "file_glob": "*.rs"}), "src/main.rs"),
        (
            json!({"pattern": "tea", "path": "notes.md", "context": 1}),
            "notes.md-1-before\nnotes.md:2:tea\nnotes.md-3-after",
        ),
        (json!({"pattern": "tea", "path": "~/build"}), "build/out.rs:1:tea"),
        (json!({"pattern": "**/*.{rs,md}", "target": "files"}), "notes.md\nsrc/main.rs"),
        (json!({"pattern": "src/*.rs", "target": "files"}), "src/main.rs"),
        (json!({"pattern": "src/*.rs", "target": "files", "path": "src"}), "src/main.rs"),
        (json!({"pattern": "main", "target": "files"}), "src/main.rs"),
    ] {
        assert_eq!(tool(&gw, "search_files", arguments).await, expected);
    }
    assert_has(tool(&gw, "search_files", json!({"pattern": "("})).await, &["unclosed group"]);
    assert_has(tool(&gw, "search_files", json!({"pattern": "coffee"})).await, &["No matches"]);
    for n in 100..400 {
        gw.write(&format!("workspace/many/{}/{n}", n / 10), "hit\n");
    }
    assert_eq!(
        tool(&gw, "search_files", json!({"pattern": "hit", "offset": 149, "limit": 2})).await,
        "many/24/249:1:hit\nmany/25/250:1:hit\n[There is more. Go on with offset 151.]"
    );
}

#[tokio::test]
async fn no_file_tool_leaves_the_workspace() {
    let gw = with_files(&[("inside", "")]).await;
    let (home, secrets) = (gw.home(), gw.read(".env"));
    symlink(home.join(".env"), home.join("workspace/link")).unwrap();
    symlink(&home, home.join("workspace/up")).unwrap();
    for path in ["../.env", "link", "up/.env", home.join(".env").to_str().unwrap()] {
        for (name, arguments) in [
            ("read_file", json!({ "path": path })),
            ("search_files", json!({"pattern": "KEY", "path": path})),
            ("write_file", json!({"path": path, "content": "x"})),
            ("patch", json!({"path": path, "old_string": "MODEL", "new_string": "x"})),
            ("patch", json!({"patch": format!("*** Move File: {path} -> taken")})),
        ] {
            let result = tool(&gw, name, arguments).await;
            assert_has(&result, &["sandbox."]);
            assert_lacks(&result, &["MODEL_API_KEY"]);
        }
    }
    assert_has(tool(&gw, "search_files", json!({"pattern": "KEY"})).await, &["No matches"]);
    let names = tool(&gw, "search_files", json!({"pattern": "*", "target": "files", "path": ".."})).await;
    assert_lacks(names, &["state.db"]);
    assert_eq!(gw.read(".env"), secrets);
}

#[tokio::test]
async fn a_member_reads_their_own_files_and_changes_none() {
    let shared = tempfile::tempdir().unwrap();
    fs::write(shared.path().join("listed"), "for owners").unwrap();
    let gw = Gateway::start_with(json!({"sandbox": {"read": [shared.path()]}})).await;
    gw.write("workspace/diary", "for owners");
    gw.write(&format!("workspaces/person.telegram.{ANA}/list"), "for Ana");
    let as_ana = async |name, arguments| gw.use_tool(dm(ANA, "go on"), name, arguments).await;
    assert_eq!(as_ana("read_file", json!({"path": "list"})).await, "1|for Ana");
    assert_eq!(as_ana("search_files", json!({"pattern": "for"})).await, "list:1:for Ana");
    for path in [gw.home().join("workspace/diary"), shared.path().join("listed")] {
        for name in ["read_file", "search_files"] {
            assert_has(tool(&gw, name, json!({"path": path, "pattern": "for"})).await, &["for owners"]);
            assert_lacks(as_ana(name, json!({"path": path, "pattern": "for"})).await, &["for owners"]);
        }
    }
    for name in ["write_file", "patch"] {
        let change = json!({"path": "list", "content": "x", "old_string": "for", "new_string": "x"});
        assert_has(as_ana(name, change).await, &["permissions.allow"]);
    }
}

#[tokio::test]
async fn the_file_and_web_tools_add_little_to_a_request() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "hello")).await;
    let request = gw.model.last().body;
    let size = |name| {
        request["tools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["function"]["name"] == name)
            .unwrap()
            .to_string()
            .len()
    };
    let total: usize =
        ["read_file", "write_file", "patch", "search_files", "web_search", "web_extract"].map(size).iter().sum();
    assert!(total < 2300, "{total}");
}

#[tokio::test]
async fn files_stay_with_their_person_when_the_first_owner_changes() {
    let mut gw = with_files(&[("diary.txt", "the owner's")]).await;
    gw.write(&format!("workspaces/person.telegram.{ANA}/diary.txt"), "Ana's");
    let lasting_names = |gw: &Gateway| {
        let audiences = [OWNER, ANA].map(|id| talaria::message::Audience::new(format!("person:telegram:{id}")));
        audiences.map(|audience| talaria::sandbox::Workspaces::lasting_name(&gw.home(), &audience).unwrap())
    };
    let names = lasting_names(&gw);
    for (owners, in_workspace) in [([ANA, OWNER], "Ana's"), ([OWNER, ANA], "the owner's")] {
        gw.reconfigure(json!({"owners": owners.map(|id| format!("telegram:{id}"))})).await;
        for (person, own) in [(OWNER, "the owner's"), (ANA, "Ana's")] {
            assert_has(gw.use_tool(dm(person, "read"), "read_file", json!({"path": "diary.txt"})).await, &[own]);
        }
        assert_eq!(gw.read("workspace/diary.txt"), in_workspace);
        assert_eq!(lasting_names(&gw), names);
    }
}

#[tokio::test]
async fn files_made_with_no_owner_join_the_next_first_owners() {
    let mut gw = with_files(&[("diary.txt", "the owner's")]).await;
    gw.reconfigure(json!({"owners": []})).await;
    assert_eq!(bytes(&gw, "diary.txt"), None);
    gw.write("workspace/diary.txt", "the terminal's");
    gw.reconfigure(json!({"owners": [format!("telegram:{OWNER}")]})).await;
    assert_eq!(gw.read("workspace/diary.txt"), "the terminal's");
    assert_eq!(gw.read("workspace/diary.txt.moved"), "the owner's");
}

#[tokio::test]
async fn a_file_in_an_old_encoding_is_read_with_the_guess_named() {
    let gw = Gateway::start().await;
    gw.write("workspace/a.csv", b"M\xfcller;1,50");
    assert_has(tool(&gw, "read_file", json!({"path": "a.csv"})).await, &["windows-1252", "1|Müller;1,50"]);
}

#[tokio::test]
async fn with_no_sandbox_every_file_tool_needs_a_tap() {
    let unanswered = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ssh = json!({"host": "127.0.0.1", "port": unanswered.local_addr().unwrap().port()});
    let gw = Gateway::start_with(json!({"terminal": {"backend": "ssh", "ssh": ssh}})).await;
    for (name, arguments) in [
        ("read_file", json!({"path": "a"})),
        ("search_files", json!({"pattern": "a"})),
        ("send_file", json!({"path": "a"})),
        ("write_file", json!({"path": "a", "content": "b"})),
        ("patch", json!({"path": "a", "old_string": "b", "new_string": "c"})),
    ] {
        gw.model.script([calls(name, arguments)]);
        gw.telegram.post(dm(OWNER, "go on"));
        gw.received().await;
        assert_has(gw.question_in(OWNER).await.text, &["files with no sandbox"]);
        gw.ask(dm(OWNER, "/deny")).await;
    }
}
