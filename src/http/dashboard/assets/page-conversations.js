// Every conversation with its cost, and one conversation with its tool calls.

import { h, icon } from "./dom.js";
import { audienceName, cost, counted, time } from "./format.js";
import { markdown } from "./markdown.js";
import { action, empty, page, paged, sums, titled } from "./parts.js";
import { call, said } from "./transcript.js";

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function conversations(view) {
  if (view.item) return one(view);
  const load = (next) => view.get("conversations", next);
  const row = (it) =>
    h(
      "a.row",
      { href: view.link(`conversations/${it.id}`) },
      titled(it.title ?? h("span.soft", icon("lock"), " A private conversation"), [
        whose(it),
        " · ",
        time(it.last_active),
      ]),
      h(".end", h("div", cost(it.usage)), h("div", counted(it.usage.calls, "call"))),
    );
  const nothing = empty(
    "conversations",
    "No conversations yet",
    "The first begins with the first message.",
    h("a.button", { href: view.link("chat") }, "Start one"),
  );
  return page(
    "Conversations",
    "On every platform, the last used first.",
    null,
    paged(await load(), load, row, nothing),
  );
}

/** @type {(conversation: any) => string} */
const whose = ({ is_own, audience, platform }) => (is_own ? `You, on ${platform}` : audienceName(audience));

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
async function one(view) {
  const path = `conversations/${view.item}`;
  const load = (before) => view.get(path, { audience: view.fields.audience, before });
  const { conversation, ...newest } = await load();
  const { usage, audience } = conversation;
  const talk = h(".talk");
  let entries = [];
  const draw = ({ items, next }) => {
    entries = [...items, ...entries];
    talk.replaceChildren(
      ...(next == null ? [] : [action("", "Show earlier", async () => draw(await load(next)))]),
      ...drawn(entries),
    );
  };
  if (newest.items) draw(newest);
  const door = empty(
    "lock",
    `This is private to ${audienceName(audience)}`,
    "The bot shows it to nobody else. You can read it because you run this machine, as with `talaria sessions show`.",
    h("a.button", { href: view.link(path, { audience }) }, "Read it anyway"),
  );
  return page(
    conversation.title ?? "A private conversation",
    [whose(conversation), " · ", time(conversation.last_active)],
    h("a.button", { href: view.link("conversations") }, "All conversations"),
    sums(usage),
    newest.items ? talk : h(".card", door),
  );
}

/** @param {any[]} entries @returns {HTMLElement[]} */
function drawn(entries) {
  const calls = new Map();
  return entries.flatMap((entry) => {
    switch (entry.kind) {
      case "said":
        return said(entry.text, [entry.speaker && [h("bdi", entry.speaker), " · "], time(entry.at)], entry.added);
      case "replied":
        for (const made of entry.calls) calls.set(made.id, call(made.name, made.arguments));
        return [...(entry.text ? [markdown(entry.text)] : []), ...entry.calls.map(({ id }) => calls.get(id))];
      case "result": {
        const element = calls.get(entry.call) ?? call(entry.name, "{}");
        element.finish(entry.text, entry.is_error);
        return calls.has(entry.call) ? [] : element;
      }
      default:
        return h("p.aside.text", entry.text);
    }
  });
}
