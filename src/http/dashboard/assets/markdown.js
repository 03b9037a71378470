// The Markdown that models write, as elements. It is parsed here because an answer is shown while it streams.
// HTML stays text, an image becomes a link so that nothing is fetched, and only web and mail addresses are links.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const DEEPEST = 8;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^#{1,6}\s+(.*)/;
const RULE = /^ {0,3}([-*_])( ?\1){2,}\s*$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
// Every span is bounded, so that a long run of openers cannot take quadratic time.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,2000}?)\k<ticks>(?!`)/,
    /!?\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /(?<bare>https?:\/\/[^\s<>]{0,2000}[^\s<>.,;:!?)\]'"*])/,
    /\*\*(?=\S)(?<bold>.{1,1000}?)\*\*(?!\*)/,
    /(?<!\w)__(?=\S)(?<heavy>.{1,1000}?)__(?!\w)/,
    /~~(?=\S)(?<struck>.{1,1000}?)~~/,
    /\*(?=[^\s*])(?<starred>[^*]{0,1000}[^\s*])\*/,
    /(?<!\w)_(?=[^\s_])(?<slanted>[^_]{1,1000})_(?!\w)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/** @param {string} text @returns {HTMLElement} */
export function markdown(text) {
  return h(".prose", { dir: "auto" }, blocks(text.split(/\r?\n/), 0));
}

/** @param {string[]} lines @param {number} depth @returns {Child[]} */
function blocks(lines, depth) {
  if (depth > DEEPEST) return [h("p", lines.join("\n"))];
  const made = [];
  let at = 0;
  const take = (holds) => {
    const from = at;
    while (at < lines.length && holds(lines[at])) at++;
    return lines.slice(from, at);
  };
  const isTable = () => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");
  while (at < lines.length) {
    const line = lines[at];
    const fence = FENCE.exec(line)?.[1];
    if (!line.trim()) at++;
    else if (fence) {
      at++;
      made.push(h("pre", { tabindex: "0" }, take((line) => !line.trim().startsWith(fence)).join("\n")));
      at++;
    } else if (HEADING.test(line)) made.push(h("h3", inline(HEADING.exec(lines[at++])[1])));
    else if (RULE.test(line)) made.push((at++, h("hr")));
    else if (QUOTE.test(line)) {
      made.push(
        h(
          "blockquote",
          blocks(
            take((line) => QUOTE.test(line)).map((line) => line.replace(QUOTE, "")),
            depth + 1,
          ),
        ),
      );
    } else if (ITEM.test(line)) {
      const isNumbered = (line) => /\d/.test(ITEM.exec(line)[2]);
      const belongs = (next) =>
        !next.trim() || /^\s/.test(next) || (ITEM.test(next) && isNumbered(next) === isNumbered(line));
      made.push(list(take(belongs), depth));
    } else if (isTable()) made.push(table(take((line) => line.includes("|"))));
    else {
      at++;
      const goesOn = (line) =>
        line.trim() && !isTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((start) => start.test(line));
      made.push(h("p", inline([line, ...take(goesOn)].join("\n"))));
    }
  }
  return made;
}

/** @param {string[]} lines @param {number} depth @returns {HTMLElement} */
function list(lines, depth) {
  const [opening, indent, marker] = ITEM.exec(lines[0]);
  const [items, margin] = [[], new RegExp(`^ {0,${opening.length}}`)];
  for (const line of lines) {
    if (ITEM.exec(line)?.[1].length <= indent.length + 1) items.push([line.replace(ITEM, "")]);
    else items.at(-1).push(line.replace(margin, ""));
  }
  const [start, children] = [parseInt(marker), items.map((item) => h("li", blocks(item, depth + 1)))];
  return Number.isNaN(start) ? h("ul", children) : h("ol", { start }, children);
}

/** @param {string[]} lines @returns {HTMLElement} */
function table([head, , ...body]) {
  const cells = (line) =>
    line
      .trim()
      .replace(/^\||(?<!\\)\|$/g, "")
      .split(/(?<!\\)\|/);
  const row = (tag) => (line) =>
    h(
      "tr",
      cells(line).map((cell) => h(tag, inline(cell.trim()))),
    );
  return h(".table", { tabindex: "0" }, h("table", h("thead", row("th")(head)), h("tbody", body.map(row("td")))));
}

/** @param {string} text @param {number} [depth] @returns {Child[]} */
function inline(text, depth = 0) {
  if (depth > DEEPEST) return [text];
  const made = [];
  let done = 0;
  for (const match of text.matchAll(INLINE)) {
    made.push(
      text.slice(done, match.index),
      span(match[0], match.groups, (inner) => inline(inner, depth + 1)),
    );
    done = match.index + match[0].length;
  }
  return [...made, text.slice(done)];
}

/** @param {string} source @param {Record<string, string>} found @param {(text: string) => Child} within @returns {Child} */
function span(source, { escaped, code, label, target, bare, bold, heavy, struck, starred, slanted }, within) {
  const href = target ?? bare;
  if (href) {
    const attributes = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
    return /^(https?:\/\/|mailto:)/i.test(href)
      ? h("a", attributes, label && !label.includes("://") ? within(label) : href)
      : source;
  }
  if (code) return h("code", code);
  if (bold ?? heavy) return h("strong", within(bold ?? heavy));
  if (struck) return h("s", within(struck));
  return escaped ?? h("em", within(starred ?? slanted));
}
