//! `SKILL.md` as people write it, and as the specification's validator wants it.

use super::*;

/// Each folder's name and front matter, which the validator accepts, and the description that it comes to.
const VALID: [(&str, &str, &str); 7] = [
    ("007", "name: 007\ndescription: 1.10", "1.10"),
    ("folded", "name: folded\ndescription: >-\n  Two\n  *lines*", "Two *lines*"),
    ("quoted", "name: \"quoted\"\ndescription: 'It''s: fine' # a comment", "It's: fine"),
    ("泡茶", "name: 泡茶\ndescription: 泡一壶茶", "泡一壶茶"),
    ("null", "name: null\ndescription: true", "true"),
    ("indented", "  name: indented\n  description: Moved in", "Moved in"),
    (
        "full",
        "name: full\ndescription: All\nlicense: MIT\nallowed-tools: Bash(git:*)\nmetadata:\n  version: 1.0",
        "All",
    ),
];

fn write_valid(gw: &Gateway) {
    for (name, yaml, _) in VALID {
        gw.write(&format!("skills/{name}/SKILL.md"), format!("---\n{yaml}\n---\nBody of {name}."));
    }
    gw.write("skills/small/skill.md", skill("small", "In a small file", "Body."));
}

#[tokio::test]
async fn what_the_specification_allows_loads() {
    let gw = Gateway::start().await;
    write_valid(&gw);
    let prompt = new_prompt(&gw, OWNER).await;
    assert_has(&prompt, &["- small: In a small file"]);
    for (name, _, description) in VALID {
        assert_has(&prompt, &[&format!("- {name}: {description}")]);
        gw.ask(dm(OWNER, &format!("/{name}"))).await;
        assert_has(gw.model.last().said(), &[&format!("Body of {name}.")]);
    }
}

#[tokio::test]
async fn untidy_files_load_and_a_broken_one_is_listed_with_its_error() {
    let gw = Gateway::prepare().await;
    let utf16 = format!("\u{feff}{}", skill("wide", "From Notepad", "Go."));
    gw.write("skills/wide/SKILL.md", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for (folder, text) in [
        ("marked", format!("\u{feff}{}", skill("marked", "With a mark", "Go.").replace('\n', "\r\n"))),
        ("colon", skill("colon", "Use when: asked\n  or: told", "Go.")),
        ("spaced", skill("Weekly Shop", "*Any* week", "Go.")),
        ("bare", "Only prose.".into()),
        ("mute", "---\nname: mute\n---\nGo.".into()),
        ("aliases", skill("aliases", "Grows\na: &a [x, x]\nb:\n  - *a", "Go.")),
        ("deep", skill("deep", &format!("Sinks\na:\n  {}x", "- ".repeat(20_000)), "Go.")),
        ("twin", skill("colon", "The same name", "Go.")),
    ] {
        gw.write(&format!("skills/{folder}/SKILL.md"), text);
    }
    let listed = gw.cli(&["skills", "list"]).await;
    assert!(!listed.ok);
    assert_has(
        listed.text,
        &[
            "wide (yours)\n    From Notepad",
            "marked (yours)\n    With a mark",
            "colon (yours)\n    Use when: asked or: told",
            "weekly-shop (yours)\n    *Any* week",
            "bare/SKILL.md does not load: it must begin with front matter",
            "mute/SKILL.md does not load: its front matter needs a `description`",
            "aliases/SKILL.md does not load",
            "deep/SKILL.md does not load",
            "twin does not load: `colon` is the name of colon",
        ],
    );
}

#[tokio::test]
async fn platforms_tools_and_the_config_decide_which_are_offered() {
    let gw = Gateway::start_with(json!({"skills": {"disabled": ["catch_up"]}})).await;
    let cases = [
        ("platforms: [linux, macos]", true),
        ("platforms: [windows]", false),
        ("metadata:\n  hermes:\n    requires_toolsets: [terminal, file]", true),
        ("metadata:\n  hermes:\n    requires_tools: [teleport]", false),
        ("metadata:\n  hermes:\n    fallback_for_toolsets: [web]", false),
        ("metadata:\n  hermes:\n    fallback_for_tools: [teleport]", true),
    ];
    for (n, (condition, _)) in cases.iter().enumerate() {
        gw.write(&format!("skills/c{n}/SKILL.md"), skill(&format!("c{n}"), &format!("Does.\n{condition}"), "Go."));
    }
    let prompt = new_prompt(&gw, OWNER).await;
    for (n, (condition, is_offered)) in cases.into_iter().enumerate() {
        assert_eq!(prompt.contains(&format!("- c{n}:")), is_offered, "{condition}");
    }
    assert_lacks(prompt, &["catch-up"]);
    assert_has(view(&gw, OWNER, "c3").await, &["it needs the tool teleport"]);
}

#[tokio::test]
#[ignore = "needs the specification's validator; run scripts/check_skills.sh"]
async fn the_validator_accepts_what_we_ship_and_write_and_call_valid() {
    let gw = Gateway::start().await;
    write_valid(&gw);
    let untidy = "Use when: asked\nversion: 1.10\nplatforms: [linux]\ntags: []\nlicense:\nmetadata: {hermes: {tags: [a]}}\n\
        required_environment_variables:\n  - {name: A_KEY, prompt: 'A key: any'}";
    for (name, content) in [
        ("untidy", format!("\u{feff}{}", skill("untidy", untidy, "Go."))),
        ("nameless", "---\ndescription: |\n  Two\n  lines, 茶\n---\nGo.\n\n---\n\nOn.".into()),
    ] {
        manage(&gw, json!({"action": "create", "name": name, "content": content}), "Approve").await;
    }
    let folders = [gw.home().join("skills"), concat!(env!("CARGO_MANIFEST_DIR"), "/skills").into()];
    let skills: Vec<_> = folders.iter().flat_map(|folder| folder.read_dir().unwrap()).collect();
    assert_eq!(skills.len(), VALID.len() + 7);
    for skill in skills {
        let mut validate = std::process::Command::new(std::env::var("SKILLS_VALIDATOR").unwrap());
        validate.arg("validate").arg(skill.unwrap().path());
        let verdict = output_of(validate).await;
        assert!(verdict.ok, "{}", verdict.text);
    }
}
