// Reminders, scheduled tasks and webhooks, with their next runs and their history.

import { h, icon } from "./dom.js";
import { audienceName, dollars, sentence, time } from "./format.js";
import { action, confirmed, empty, openable, page, paged, pill, titled } from "./parts.js";

const STATES = { scheduled: "good", paused: "warn", over: "plain", webhook: "calm" };

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function jobs(view) {
  const load = (next) => view.get("jobs", next);
  const row = (job) => {
    const name = job.name ?? h("span.soft", icon("lock"), ` A private job of ${audienceName(job.audience)}`);
    const summary = [
      h(".lead", pill(STATES[job.state], job.state)),
      titled(name, job.when),
      h(".end", job.next_run && ["next ", time(job.next_run)]),
    ];
    const details = openable(summary, () => detail(view, job));
    details.dataset.key = job.id;
    return details;
  };
  const nothing = empty(
    "jobs",
    "No jobs yet",
    "Ask the bot in a chat to “remind me at 8 tomorrow”, or save one with `talaria cron create`.",
  );
  return page(
    "Jobs",
    "Reminders, scheduled tasks and webhooks, the soonest first.",
    null,
    paged(await load(), load, row, nothing),
  );
}

/** @param {import("./app.js").View} view @param {any} job @param {string} [audience] @returns {Promise<HTMLElement>} */
async function detail(view, job, audience) {
  const path = `jobs/${encodeURIComponent(job.id)}`;
  const { task, to, next_runs, runs } = await view.get(path, { audience });
  const button = (label, verb) => action("", label, () => view.change(path, { action: verb }));
  const remove = async () =>
    (await confirmed("Remove this job?", "Its history goes with it.", "Remove"))
      ? view.change(path, { action: "remove" })
      : undefined;
  const facts = [
    ...["message", "prompt", "script"].map((key) => [
      key[0].toUpperCase() + key.slice(1),
      task?.[key] && h(key === "script" ? "pre" : ".text", task[key]),
    ]),
    ["Next runs", next_runs.length > 0 && next_runs.map((run, index) => [index > 0 && " · ", time(run)])],
    ["Sent to", to.join(", ")],
    ["Made by", job.is_declared ? "config.yaml" : job.creator],
  ];
  const element = h(
    ".stack",
    h(
      "dl.facts",
      facts.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
    ),
    runs.length
      ? h(".card.rows", { "aria-label": "History" }, runs.toReversed().map(run))
      : h("p.soft.small", "It has not run yet."),
    h(
      ".line",
      job.state !== "webhook" && button("Run now", "run"),
      job.state === "paused" ? button("Resume", "resume") : job.state !== "over" && button("Pause", "pause"),
      !task && action("", "Read it anyway", async () => element.replaceWith(await detail(view, job, job.audience))),
      !job.is_declared && action(".quiet", "Remove", remove),
    ),
  );
  return element;
}

/** @param {any} run @returns {HTMLElement} */
function run({ due, outcome, is_late, excuse, detail, cost }) {
  const tone =
    { delivered: "good", failed: "bad", undelivered: "bad", refused: "warn", running: "calm" }[outcome] ?? "plain";
  return h(
    ".row.small",
    h(".lead", pill(tone, outcome)),
    h(".grow", time(due), is_late && ", late", h(".soft", sentence(detail || excuse || ""))),
    h(".end", cost > 0 && dollars(cost)),
  );
}
