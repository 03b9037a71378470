// Tool calls and pairings that wait for an owner, and what has been decided.

import { h } from "./dom.js";
import { sentence, time } from "./format.js";
import { action, empty, openable, page, pill, section, titled } from "./parts.js";
import { questionCard } from "./question.js";

const TONES = { approved: "good", allowed: "plain", denied: "bad", refused: "bad", expired: "warn" };

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function approvals(view) {
  const state = await view.get("approvals");
  view.follow("approvals", state);
  const { questions, pairings, standing, recent } = state;
  const [asking, decided] = [true, false].map((waits) => pairings.filter((it) => (it.is_approved == null) === waits));
  const listed = (title, items, row) =>
    items.length > 0 &&
    section(
      title,
      h(
        ".card.rows",
        items.map((item) => row(view, item)),
      ),
    );
  const advice =
    "When a stranger asks to be let in, or the bot wants to do something risky, you decide it here or in your own chat.";
  return page(
    "Approvals",
    "Who may talk to the bot, and what it may do.",
    null,
    !questions.length && !asking.length && h(".card", empty("approvals", "Nothing is waiting for you", advice)),
    questions.length > 0 &&
      section(
        "Tool calls that wait",
        questions.map((it) => questionCard(it, (verdict) => view.change(`approvals/${it.code}`, { verdict }))),
      ),
    listed("Asking to be let in", asking, pairing),
    listed("Paired people and groups", decided, pairing),
    listed("Always allowed", standing, decision),
    listed("Recent decisions", recent, decision),
  );
}

/** @param {import("./app.js").View} view @param {any} pairing @returns {HTMLElement} */
function pairing(view, { code, name, address, is_group, is_approved, asked_at }) {
  const button = (classes, label, verdict) =>
    action(classes, label, () => view.change(`pairings/${code}`, { verdict }));
  const buttons =
    is_approved == null
      ? [button(".primary", "Let in", "approve"), button("", "Turn down", "deny")]
      : [
          is_approved ? pill("good", "let in") : pill("plain", "turned down"),
          button(".quiet", is_approved ? "Revoke" : "Forget", "revoke"),
        ];
  return h(
    ".row",
    titled(name, [is_group ? "Group " : "", address, " · ", code, " · ", time(asked_at)]),
    h(".line", buttons),
  );
}

/** @param {import("./app.js").View} view @param {any} decision @returns {HTMLElement} */
function decision(view, decision) {
  const { code, tool, person, outcome, reason, decided_by, stands } = decision;
  const summary = [
    h(".lead", pill(TONES[outcome] ?? "plain", outcome)),
    titled(tool, [`for ${person}`, decided_by && `, by ${decided_by}`]),
    h(".end", time(decision.time)),
  ];
  return openable(summary, () => [
    reason && h("p.soft", sentence(reason)),
    decision.arguments == null
      ? h("p.soft", sentence("It was made in a private chat. `talaria approvals` shows it in full."))
      : h("pre", decision.arguments),
    stands &&
      h(
        ".line",
        action("", "Ask again next time", () => view.change(`approvals/${code}`, { verdict: "revoke" })),
      ),
  ]);
}
