// What several pages are made of.

import { fill, h, icon } from "./dom.js";
import { cost, hitRate, sentence, short } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {(title: string, about: Child, tools: Child, ...body: Child[]) => HTMLElement} */
export const page = (title, about, tools, ...body) =>
  h(".page", h("header", h("div", h("h1", title), h("p", about)), tools), body);

/** @type {(title: string, ...body: Child[]) => HTMLElement} */
export const section = (title, ...body) => h("section.stack", h("h2", title), body);

/** @type {(tone: string, text: string) => HTMLElement} */
export const pill = (tone, text) => h(`span.pill.${tone}`, text);

/** @type {(tone: string, text: Child, action?: Child) => HTMLElement} */
export const notice = (tone, text, action) => h(`.notice.${tone}`, h("div", text), action);

/** @type {(picture: string, title: string, advice: string, action?: Child) => HTMLElement} */
export const empty = (picture, title, advice, action) =>
  h(".empty", icon(picture), h("h2", title), h("p", sentence(advice)), action);

/** @type {(title: Child, detail: Child) => HTMLElement} Names stay in their own direction of writing. */
export const titled = (title, detail) =>
  h(".grow", h(".title.clipped", h("bdi", title)), h(".soft.small.clipped", detail));

/** @type {(figures: [string, Child, Child?][]) => HTMLElement} */
export const figures = (all) =>
  h(
    "dl.figures",
    all.map(([name, value, note]) => h("div", h("dt", name), h("dd.value", value), h("dd.soft.small", note))),
  );

/** @param {import("./format.js").Usage} usage @returns {HTMLElement} */
export function sums(usage) {
  const { calls, input_tokens, cached_tokens, output_tokens, unpriced_tokens } = usage;
  return h(
    ".card",
    figures([
      ["Cost", cost(usage), unpriced_tokens > 0 && `${short(unpriced_tokens)} tokens have no price`],
      ["Model calls", short(calls)],
      ["Tokens", short(input_tokens + output_tokens), `${short(input_tokens)} in, ${short(output_tokens)} out`],
      ["Cache hit rate", `${hitRate(usage)}%`, `${short(cached_tokens)} from the cache`],
    ]),
  );
}

/** @type {(label: string, choices: [text: string, link: string, isChosen: boolean][]) => HTMLElement} */
export const chips = (label, choices) =>
  h(
    "nav.chips",
    { "aria-label": label },
    choices.map(([text, href, isChosen]) => h("a", { href, "aria-current": isChosen && "true" }, text)),
  );

/** @param {Error & {fix?: string}} error @returns {Child} */
export function explained(error) {
  return [h("div", sentence(error.message)), error.fix && h(".small", sentence(error.fix))];
}

/** @param {string | Error} news */
export function toast(news) {
  const isError = news instanceof Error;
  const shown = isError ? h(".bad", explained(news)) : h("div", news);
  document.getElementById("toasts").append(shown);
  setTimeout(() => shown.remove(), isError ? 9000 : 4000);
}

/**
 * A button that is busy while it works, and says how that went.
 * @param {string} classes @param {Child} label @param {() => Promise<{said?: string} | void>} work
 * @returns {HTMLButtonElement}
 */
export function action(classes, label, work) {
  const button = h(`button${classes}`, { type: "button", onclick }, label);
  async function onclick() {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    await work().then((outcome) => outcome?.said && toast(outcome.said), toast);
    button.ariaBusy = "false";
  }
  return button;
}

/** @param {string} question @param {string} consequence @param {string} verb @returns {Promise<boolean>} */
export function confirmed(question, consequence, verb) {
  const buttons = h(".line", h("button.primary", { value: "yes" }, verb), h("button", { autofocus: true }, "Cancel"));
  const form = h("form.stack", { method: "dialog" }, h("h2", question), h("p.soft", consequence), buttons);
  const dialog = document.body.appendChild(h("dialog", { "aria-label": question }, form));
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => (dialog.remove(), resolve(dialog.returnValue === "yes"))),
  );
}

/** @param {Child} summary @param {() => Child | Promise<Child>} content Made at each opening. @returns {HTMLDetailsElement} */
export function openable(summary, content) {
  const body = h(".opened.stack");
  const details = h("details", h("summary.row", summary, icon("next")), body);
  details.addEventListener("toggle", async () => {
    if (details.open) fill(body, await Promise.resolve(content()).catch((error) => notice("bad", explained(error))));
  });
  return details;
}

/**
 * A list that fetches its next page on request.
 * @template T
 * @param {{items: T[], next: unknown}} first @param {(next: any) => Promise<{items: T[], next: unknown}>} more
 * @param {(item: T) => HTMLElement} row @param {Child} whenEmpty
 * @returns {HTMLElement}
 */
export function paged(first, more, row, whenEmpty) {
  const list = h(".card.rows", first.items.length ? null : whenEmpty);
  const add = ({ items, next }) => {
    const rows = items.map(row);
    const button = action(".more", "Show more", async () => {
      const following = await more(next);
      button.remove();
      const [top] = add(following);
      (top?.querySelector("summary, button") ?? top)?.focus();
    });
    list.append(...rows, ...(next == null ? [] : [button]));
    return rows;
  };
  add(first);
  return list;
}

let fields = 0;

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] @returns {HTMLElement} */
export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    ".field",
    h("label", { for: control.id }, label),
    control,
    hint && h(".soft.small", { id: `${control.id}-hint` }, hint),
  );
}

/** @param {string} text A unified diff. @returns {HTMLElement} */
export function diff(text) {
  const tone = (line) =>
    /^(@@|\+\+\+ |--- )/.test(line) ? "plain" : ({ "+": "good", "-": "bad", "⚠": "warn" }[line[0]] ?? "");
  return h(
    "pre.diff",
    text
      .trimEnd()
      .split("\n")
      .map((line) => h(`span.${tone(line)}`, line)),
  );
}
