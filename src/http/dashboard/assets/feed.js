// Turns a chat's events into what is seen: messages, streamed replies, tool calls, buttons and files.

import { fill, h, icon } from "./dom.js";
import { markdown } from "./markdown.js";
import { action, explained, notice } from "./parts.js";
import { call, said } from "./transcript.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export class Feed {
  element = h(".talk", { role: "log", "aria-label": "Conversation" });
  /** The messages that wait for their `done`. @type {Set<string>} */
  open = new Set();
  /** The codes of the approvals that were asked for here. @type {Set<string>} */
  approvals = new Set();
  /** @type {Map<string, {element: HTMLElement, text: string}>} */
  #drafts = new Map();
  /** @type {Map<string, ReturnType<typeof call>>} */
  #calls = new Map();

  /** @param {(text: string) => Promise<unknown>} send @param {(file: string) => Promise<string>} addressOf */
  constructor(send, addressOf) {
    Object.assign(this, { send, addressOf });
  }

  /** @param {any} event */
  add(event) {
    const show = (...elements) => this.element.append(...elements);
    switch (event.type) {
      case "message":
        this.open.add(event.message);
        this.element.querySelectorAll(".choices").forEach((choices) => choices.remove());
        return show(said(event.text, null, event.files.map(({ name }) => name).join(", ")));
      case "delta":
        return this.#extend(event);
      case "restart":
        return this.#drop(event.draft);
      case "reply": {
        const draft = this.#drafts.get(event.draft)?.element;
        draft ? draft.before(this.#reply(event)) : show(this.#reply(event));
        return this.#drop(event.draft);
      }
      case "tool_call":
        return show(this.#calls.set(event.call, call(event.name, event.arguments)).get(event.call));
      case "tool_result":
        return this.#calls.get(event.call)?.finish(event.text, event.is_error);
      case "done":
        this.open.delete(event.message);
        if (!this.open.size) [...this.#drafts.keys()].forEach((draft) => this.#drop(draft));
        if (event.fate === "failed" && event.reason)
          show(notice("bad", explained({ message: event.reason, fix: event.fix })));
    }
  }

  /** @param {{draft: string, text: string, is_start: boolean}} delta */
  #extend({ draft: id, text, is_start }) {
    // A screen reader is given the whole reply once, and not each piece.
    if (!this.#drafts.has(id))
      this.#drafts.set(id, { element: this.element.appendChild(h(".draft", { "aria-hidden": "true" })), text: "" });
    const draft = this.#drafts.get(id);
    draft.text = is_start ? text : draft.text + text;
    draft.frame ??= requestAnimationFrame(() => {
      draft.frame = null;
      fill(draft.element, markdown(draft.text));
    });
  }

  /** @param {string} id */
  #drop(id) {
    this.#drafts.get(id)?.element.remove();
    this.#drafts.delete(id);
  }

  /** @param {any} reply @returns {HTMLElement} */
  #reply({ text, is_markdown, buttons, approval, files }) {
    if (approval) {
      this.approvals.add(approval);
      return h(
        "details.call",
        h("summary", icon("approvals"), h("span.grow.soft", "Asked for your approval"), icon("next")),
        h("div", h("pre", text)),
      );
    }
    const choice = ({ label, command }) => action("", label, () => this.send(command ?? label));
    return h(
      ".stack",
      text && (is_markdown ? markdown(text) : h("p.text.soft", { dir: "auto" }, text)),
      files.map((file) => this.#file(file)),
      buttons.length > 0 && h(".line.choices", buttons.map(choice)),
    );
  }

  /** @param {{id: string, name: string, media_type: string}} file @returns {import("./dom.js").Child} */
  #file({ id, name, media_type }) {
    const picture = PICTURES.includes(media_type) && h("img", { alt: name });
    if (picture)
      this.addressOf(id).then(
        (address) => (picture.src = address),
        () => picture.remove(),
      );
    const save = async () => h("a", { href: await this.addressOf(id), download: name }).click();
    return [picture, h(".line", action("", [icon("clip"), name], save))];
  }
}
