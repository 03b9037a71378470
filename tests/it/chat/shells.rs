//! The completion scripts, in the shells that they are for.

use std::process::Command;

use crate::support::*;

#[tokio::test]
#[ignore = "needs bash, fish and zsh"]
async fn shells_complete_commands_and_flags() {
    let gw = Gateway::prepare().await;
    let bash =
        "source ./script; COMP_WORDS=(talaria chat --con); COMP_CWORD=2; _talaria talaria --con chat; echo $COMPREPLY";
    let fish = "source ./script; complete --do-complete 'talaria chat --con'";
    let zsh = "autoload compinit; compinit -u -D; source ./script; functions $_comps[talaria]";
    for (shell, commands) in [("bash", bash), ("fish", fish), ("zsh", zsh)] {
        let script = gw.cli(&["completions", shell]).await.stdout;
        assert_lacks(&script, &["launch-sandbox"]);
        gw.write("script", script);
        let mut run = Command::new(shell);
        run.args(["-c", commands]).current_dir(gw.home()).env("HOME", gw.home());
        assert_has(output_of(run).await.stdout, &["--continue"]);
    }
}
