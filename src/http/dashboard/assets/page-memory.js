// One audience's notes: the owner's, unless another is chosen.

import { fill, h } from "./dom.js";
import { audienceName, time } from "./format.js";
import { action, confirmed, empty, notice, page, paged, toast } from "./parts.js";

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function memory(view) {
  const first = await view.get("memory", { audience: view.fields.audience });
  const { audience, own, audiences, kinds } = first;
  const forget = async ({ id, text }) =>
    (await confirmed("Forget this?", text, "Forget")) ? view.change(`memory/${id}/forget`, { audience }) : undefined;
  const row = (note) =>
    h(
      ".row",
      h(
        ".grow",
        h(".text", { dir: "auto" }, note.text),
        h(".soft.small", note.kind, " · from ", note.author, " · ", time(note.noted_at)),
      ),
      action(".quiet", "Forget", () => forget(note)),
    );
  const list = h("div");
  const draw = (notes, words) => {
    const nothing = words
      ? empty("memory", "No note has those words", "Try fewer.")
      : empty(
          "memory",
          "Nothing is remembered yet",
          "The bot keeps what seems worth keeping. Tell it to remember something, or add a note above.",
        );
    fill(
      list,
      paged(notes, (through) => view.get("memory", { audience, words, through }), row, nothing),
    );
  };
  draw(first);

  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the notes", oninput });
  async function oninput() {
    const words = search.value;
    await view.get("memory", { audience, words }).then((found) => words === search.value && draw(found, words), toast);
  }
  const text = h("input.grow", { required: true, placeholder: "Something to remember", "aria-label": "A new note" });
  const kind = h(
    "select",
    { "aria-label": "Its kind" },
    kinds.map((name) => h("option", name)),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    view.change("memory", { audience, text: text.value, kind: kind.value }).then(({ said }) => toast(said), toast);
  };
  const option = (value) =>
    h("option", { value, selected: value === audience }, value === own ? "Yours" : audienceName(value));
  const onchange = (event) => (location.hash = view.link("memory", { audience: event.target.value }));
  return page(
    "Memory",
    "What the bot has noted. Each person and each group has notes of its own.",
    h(
      ".line",
      audiences.length > 1 && h("select", { "aria-label": "Whose notes", onchange }, audiences.map(option)),
      search,
    ),
    first.is_private &&
      notice("warn", `These are private to ${audienceName(audience)}. You see them because you run this machine.`),
    h(".stack", h("form.line.adding", { onsubmit }, text, kind, h("button", "Add")), list),
  );
}
