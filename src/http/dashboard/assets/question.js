// A tool call that waits for an owner, as the chat, Approvals and Skills show it.

import { h } from "./dom.js";
import { audienceName, sentence, time } from "./format.js";
import { action, diff } from "./parts.js";

/** @param {any} question @param {(verdict: string) => Promise<any>} answer @returns {HTMLElement} */
export function questionCard(question, answer) {
  const { tool, person, chat, reason } = question;
  const button = (classes, label, verdict) => action(classes, label, () => answer(verdict));
  const buttons = [
    button(".primary", "Approve", "approve"),
    button("", "Deny", "deny"),
    question.may_stand && button(".quiet", "Always", "always"),
  ];
  return h(
    ".card.padded.stack.question",
    { role: "group", "aria-label": `Approval for ${tool}` },
    h(
      "div",
      h("h3", "May I run ", h("code", tool), "?"),
      h(
        ".soft.small",
        sentence(reason),
        " · for ",
        person === "local" ? "you" : person,
        chat.startsWith("group:") && ` in ${audienceName(chat)}`,
        " · ",
        time(question.time),
      ),
    ),
    question.diff ? diff(question.diff) : h("pre", question.arguments),
    question.is_at_terminal ? h("p.soft.small", "Answer in the terminal where it was asked.") : h(".line", buttons),
  );
}
