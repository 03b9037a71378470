// Each profile: healthy or why not, its queues, and today's spend.

import { fill, h } from "./dom.js";
import { cost, counted, sentence, short, time } from "./format.js";
import { figures, notice, page, pill } from "./parts.js";

/** @param {import("./app.js").View} view @returns {HTMLElement} */
export default function overview(view) {
  const [list, verdict] = [h(".stack"), h("span")];
  let shown;
  const draw = () => {
    const { profiles } = view.overview;
    if (shown === (shown = JSON.stringify(profiles))) return;
    const troubled = profiles.filter((profile) => standing(profile)[0] === "bad").length;
    fill(
      verdict,
      troubled ? `${counted(troubled, "profile")} ${troubled === 1 ? "needs" : "need"} a look.` : "All is well.",
    );
    fill(list, profiles.map(card));
  };
  draw();
  addEventListener("overview", draw, { signal: view.left });
  return page("Overview", verdict, null, list, h("p.soft.small", `talaria ${view.overview.version}`));
}

/** @param {any} profile @returns {[tone: string, word: string]} */
function standing({ is_paused, problem, health }) {
  if (is_paused) return ["plain", "Paused"];
  if (problem) return ["bad", "Not served"];
  return health.some((part) => part.problem) ? ["bad", "Needs a look"] : ["good", "Healthy"];
}

/** @param {any} profile @returns {HTMLElement} */
function card(profile) {
  const { name, problem, health, fates, today } = profile;
  const heading = h(".row", h("h2.grow", name), pill(...standing(profile)));
  if (problem) return h("section.card.rows", heading, h(".row", h("div", fault(problem))));
  const go = (label, path) => h("a.button", { href: `#/${name}/${path}` }, label);
  const missed = ["failed", "refused"].filter((fate) => fates[fate]);
  const links = missed.map((fate, index) => [
    index > 0 && ", ",
    h("a", { href: `#/${name}/messages?fate=${fate}` }, `${short(fates[fate])} ${fate}`),
  ]);
  const notices = [
    !profile.has_model && notice("warn", "There is no model to answer with yet.", go("Choose a model", "setup")),
    profile.waiting > 0 &&
      notice("warn", `${counted(profile.waiting, "request")} for you to decide.`, go("Review", "approvals")),
  ].filter(Boolean);
  return h(
    "section.card.rows",
    heading,
    figures([
      [
        "Messages, last day",
        short(Object.values(fates).reduce((sum, count) => sum + count, 0)),
        missed.length ? links : `${short(fates.answered ?? 0)} answered`,
      ],
      ["To answer", short(profile.pending), "in the queue"],
      ["To send", short(profile.unsent), "in the outbox"],
      ["Spent today", cost(today), counted(today.calls, "model call")],
    ]),
    health.map(part),
    notices.length > 0 && h(".padded.stack", notices),
  );
}

/** @param {any} health @returns {HTMLElement} */
function part({ part, detail, problem, since }) {
  return h(
    `.row.part.${problem ? "bad" : "good"}`,
    h(".lead", h("span.dot", { role: "img", "aria-label": problem ? "unhealthy" : "healthy" }), part),
    problem ? [h(".grow", fault(problem)), h(".end", "since ", time(since))] : h(".grow.soft", sentence(detail)),
  );
}

/** @param {{cause: string, fix: string}} problem @returns {HTMLElement[]} */
function fault({ cause, fix }) {
  return [h("div", sentence(cause)), h(".soft.small", sentence(fix))];
}
