// Numbers, times and names in words.

import { h } from "./dom.js";

/** @typedef {{calls: number, input_tokens: number, cached_tokens: number, output_tokens: number, cost: number, unpriced_tokens: number}} Usage */

/** @type {(count: number) => string} */
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** @type {(amount: number) => string} */
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(usage: Usage) => number} */
export const hitRate = (usage) => Math.floor((usage.cached_tokens * 100) / Math.max(usage.input_tokens, 1));

/** @type {(usage: Usage) => string} */
export const cost = (usage) =>
  !usage.unpriced_tokens ? dollars(usage.cost) : usage.cost ? `${dollars(usage.cost)}+` : "No price";

/** @type {(audience: string) => string} */
export const audienceName = (audience) =>
  audience.replace(/^person:(local)?/, (_, local) => (local ? "you" : "")).replace(/^group:/, "group ");

/** @param {string} stamp @returns {HTMLElement} The hour alone for today. */
export function time(stamp) {
  const [date, now] = [new Date(stamp), new Date()];
  const day = date.toDateString() === now.toDateString() ? {} : { day: "numeric", month: "short" };
  const year = date.getFullYear() === now.getFullYear() ? {} : { year: "numeric" };
  const text = date.toLocaleString(undefined, { ...year, ...day, hour: "2-digit", minute: "2-digit" });
  return h("time", { datetime: stamp, title: date.toLocaleString() }, text);
}

/** @param {string} text A reason or a fix, with commands in backticks. @returns {import("./dom.js").Child} */
export function sentence(text) {
  const opened = /^[a-z]+\b[ ,;]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return opened.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));
}
