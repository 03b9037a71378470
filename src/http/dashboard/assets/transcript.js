// What was said and done in a conversation.

import { fill, h, icon } from "./dom.js";

/** @param {string} text @param {import("./dom.js").Child} [by] @param {string} [added] About its attachments. @returns {HTMLElement} */
export function said(text, by, added) {
  return h(
    ".said",
    by && h(".by", by),
    h(".text", { dir: "auto" }, text),
    added && h(".by.clipped", icon("clip"), " ", added),
  );
}

/** @param {string} json @returns {[string, string][]} */
function argumentsIn(json) {
  try {
    return Object.entries(JSON.parse(json)).map(([key, value]) => [
      key,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return [["arguments", json]];
  }
}

/** @param {string} name @param {string} json @returns {HTMLElement & {finish: (text: string, isError: boolean) => void}} */
export function call(name, json) {
  const given = argumentsIn(json);
  const [state, result] = [h("span.soft"), h("div")];
  const element = h(
    "details.call",
    h(
      "summary",
      icon("tool"),
      h("b", name),
      h(
        "span.grow.soft.clipped",
        given
          .map(([, value]) => value)
          .join(" · ")
          .slice(0, 100),
      ),
      state,
      icon("next"),
    ),
    h(".stack", given.length > 0 && h("pre", given.map(([key, value]) => `${key}: ${value}`).join("\n")), result),
  );
  element.finish = (text, isError) => {
    element.classList.add(isError ? "bad" : "good");
    fill(state, isError && h("span.pill", "failed"));
    fill(result, h("pre", { tabindex: "0" }, text || "(nothing)"));
  };
  return element;
}
