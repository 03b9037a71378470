// Skills, their instructions and versions, and the changes that wait for an owner.

import { h } from "./dom.js";
import { time } from "./format.js";
import { markdown } from "./markdown.js";
import { action, empty, notice, openable, page, paged, pill, section, titled } from "./parts.js";
import { questionCard } from "./question.js";

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function skills(view) {
  const load = (from) => view.get("skills", { from });
  const first = await load();
  view.follow("skills", first);
  const row = (skill) => {
    const summary = [
      titled(skill.name, skill.description),
      skill.remarks.length > 0 && pill("warn", "lacks something"),
      h(".end", skill.standing),
    ];
    const details = openable(summary, () => detail(view, skill));
    details.dataset.key = skill.name;
    return details;
  };
  const pending = first.pending.map((it) =>
    questionCard(it, (verdict) => view.change(`approvals/${it.code}`, { verdict })),
  );
  const list = paged(
    first,
    load,
    row,
    empty(
      "skills",
      "No skills",
      "Ask the bot to save a procedure as a skill, or fetch one with `talaria skills install`.",
    ),
  );
  return page(
    "Skills",
    "Procedures that the bot reads when it needs them. What it writes in them waits for your approval.",
    null,
    pending.length > 0 && section("Changes that wait", pending),
    first.faults.length > 0 &&
      section(
        "These do not load",
        first.faults.map((fault) => notice("bad", fault)),
      ),
    pending.length || first.faults.length ? section("All skills", list) : list,
  );
}

/** @param {import("./app.js").View} view @param {any} skill @returns {Promise<import("./dom.js").Child>} */
async function detail(view, { name, remarks, is_pinned }) {
  const path = `skills/${encodeURIComponent(name)}`;
  const { text, versions } = await view.get(path);
  const version = ({ number, at, note }) => [
    h("dt", `Version ${number}`),
    h("dd", note, " · ", h("span.soft", time(at))),
  ];
  return [
    remarks.map((remark) => notice("warn", remark)),
    h(".card.padded", markdown(text)),
    versions.length > 0 && h("dl.facts", versions.map(version)),
    h(
      ".line",
      action("", is_pinned ? "Unpin" : "Pin", () => view.change(path, { is_pinned: !is_pinned })),
      h("span.soft.small", "A pinned skill stays first in the index, and is neither archived nor updated."),
    ),
  ];
}
