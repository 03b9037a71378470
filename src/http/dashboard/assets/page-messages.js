// The live list of fates, each message's way through the stages, and the fix.

import { h } from "./dom.js";
import { sentence, time } from "./format.js";
import { action, chips, empty, notice, openable, page, paged, pill, titled } from "./parts.js";

const TONES = {
  answered: "good",
  pending: "calm",
  observed: "plain",
  ignored: "plain",
  refused: "warn",
  failed: "bad",
};
const FILTERS = ["", "refused", "failed", "pending", "observed", "ignored"];
const BUTTONS = { admit_person: "Approve this person", admit_group: "Admit this group", resend: "Resend the answer" };

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function messages(view) {
  const fate = view.fields.fate ?? "";
  const load = (through) => view.get("messages", { fate, through });
  const first = await load();
  /** @type {Map<number, {json: string, element: HTMLDetailsElement}>} */
  const shown = new Map();
  const row = (message) => {
    const element = rowOf(view, message, first.stages);
    shown.set(message.id, { json: JSON.stringify(message), element });
    return element;
  };
  const nothing = fate
    ? empty("messages", `No message is ${fate}`, "Any that is will show up here.")
    : empty(
        "messages",
        "No messages yet",
        "Each message that reaches the bot shows up here at once, with what became of it.",
        h("a.button", { href: view.link("chat") }, "Say hello"),
      );
  let list = paged(first, load, row, nothing);

  // Rows that have not changed stay as they are, open or focused.
  view.live(async () => {
    const newest = await load();
    const oldest = newest.next == null ? 0 : newest.items.at(-1).id;
    if (!newest.items.some(({ id }) => shown.has(id))) {
      shown.clear();
      return list.replaceWith((list = paged(newest, load, row, nothing)));
    }
    for (const [id, { element }] of shown) {
      if (id >= oldest && !newest.items.some((message) => message.id === id)) shown.delete(id) && element.remove();
    }
    let above;
    for (const message of newest.items) {
      const old = shown.get(message.id);
      if (!old) above ? above.after(row(message)) : list.prepend(row(message));
      else if (old.json !== JSON.stringify(message))
        old.element.replaceWith(Object.assign(row(message), { open: old.element.open }));
      above = shown.get(message.id).element;
    }
  });
  const filters = chips(
    "Fate",
    FILTERS.map((name) => [
      name ? name[0].toUpperCase() + name.slice(1) : "All",
      view.link("messages", { fate: name }),
      name === fate,
    ]),
  );
  return page(
    "Messages",
    "What became of each one, as it happens. Their text is not kept here.",
    null,
    h(".stack", filters, list),
  );
}

/** @param {import("./app.js").View} view @param {any} message @param {[string, string][]} stages @returns {HTMLDetailsElement} */
function rowOf(view, message, stages) {
  const { id, fate, platform, chat, sender, reason, remedy } = message;
  const [person, isGroup] = [`${platform}:${sender}`, remedy?.kind === "admit_group"];
  const named = (name, id) => (name ? [h("bdi", name), " ", h("span.soft", id)] : id);
  const who = [
    named(!isGroup && remedy?.name, person),
    message.is_shared && [" in ", named(isGroup && remedy.name, chat)],
  ];
  const summary = [h(".lead", pill(TONES[fate], fate)), titled(who, sentence(reason)), h(".end", time(message.time))];
  const details = openable(summary, () => [way(message, stages), fix(view, message)]);
  details.dataset.key = id;
  return details;
}

/** @param {any} message @param {[string, string][]} stages @returns {HTMLElement} */
function way({ fate, stage }, stages) {
  const last = fate === "answered" && ["agent", "job"].includes(stage) ? "delivery" : stage;
  const reached = stages.findIndex(([name]) => name === last);
  const ending = { answered: "Ended here, answered", pending: "It is here now" }[fate] ?? `Stopped here, ${fate}`;
  const step = ([name, does], index) =>
    index === reached
      ? h(`li.stopped.${TONES[fate]}`, { "aria-current": "step" }, h("b", name), h("span", ending))
      : h(index < reached ? "li.passed" : "li", h("b", name), h("span", does));
  return h("ol.way", { "aria-label": "Its way through the stages" }, stages.map(step));
}

/** @param {import("./app.js").View} view @param {any} message @returns {import("./dom.js").Child} */
function fix(view, { id, fate, stage, fix, remedy }) {
  if (remedy?.is_done)
    return notice("good", "They have been let in since. What they wrote was not kept, so they have to send it again.");
  const button = remedy
    ? action(".primary", BUTTONS[remedy.kind], () => view.change(`messages/${id}/fix`))
    : fate === "failed" && stage === "agent" && h("a.button", { href: view.link("setup") }, "Check the model");
  const warning =
    remedy?.kind === "admit_group" && h(".small.soft", "Everyone in the group could then talk to the bot.");
  return (fix || button) && notice(TONES[fate], [sentence(fix), warning], button);
}
