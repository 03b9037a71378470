// What model calls have cost, by day, person and model, and how much came from the cache.

import { fill, h } from "./dom.js";
import { cost, counted, dollars, hitRate, short } from "./format.js";
import { chips, empty, page, section, sums } from "./parts.js";

/** @typedef {import("./format.js").Usage & {name: string}} Row */
/** @typedef {{title: string, of: (row: Row) => number, label: (value: number) => string}} Measure */

/** @type {Record<string, Measure>} */
const MEASURES = {
  cost: { title: "Cost", of: (row) => row.cost, label: dollars },
  tokens: { title: "Tokens", of: (row) => row.input_tokens + row.output_tokens, label: short },
  cache: { title: "Cache hit rate", of: hitRate, label: (value) => `${value}%` },
};
const dayName = (day) => new Date(`${day}T12:00`).toLocaleDateString(undefined, { day: "numeric", month: "short" });
const inWords = (row) =>
  `${counted(row.calls, "call")} · ${short(MEASURES.tokens.of(row))} tokens · ${hitRate(row)}% cached`;

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function usage(view) {
  const period = view.fields.days ?? "30";
  const { days, people, models, total } = await view.get("usage", { days: period });
  const periods = chips(
    "Period",
    ["7", "30", "90"].map((days) => [`${days} days`, view.link("usage", { days }), days === period]),
  );
  const framed = (...body) => page("Usage", "Every call to a model, summaries and reviews included.", periods, body);
  if (!total.calls)
    return framed(
      h(
        ".card",
        empty("usage", "Nothing has been spent", "Once the bot has answered someone, what it cost shows here."),
      ),
    );
  // A local model has no price, and a chart of zeros says nothing.
  const measure = total.cost > 0 ? MEASURES.cost : MEASURES.tokens;
  return framed(
    sums(total),
    h(
      ".columns",
      chart(days, measure, "", rounded(Math.max(...days.map(measure.of)))),
      chart(days, MEASURES.cache, "calm", 100),
    ),
    h(".columns", ranking("By person", people, measure), ranking("By model", models, measure)),
  );
}

/** @param {number} most @returns {number} A round number to end a scale at. */
function rounded(most) {
  const unit = 10 ** Math.floor(Math.log10(most || 1));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= most);
}

/** @param {Row[]} days @param {Measure} measure @param {string} tone @param {number} top @returns {HTMLElement} */
function chart(days, { title, of, label }, tone, top) {
  const reading = h("p.soft.small", { "aria-live": "polite" });
  let chosen;
  const choose = (index) => {
    bars[chosen]?.classList.remove("chosen");
    chosen = Math.max(0, Math.min(days.length - 1, index));
    bars[chosen].classList.add("chosen");
    const day = days[chosen];
    fill(reading, `${dayName(day.name)}: ${cost(day)} · ${inWords(day)}`);
  };
  const bars = days.map((day, index) =>
    h(".day", { onpointerenter: () => choose(index) }, h("i", { "--share": `${(of(day) / top) * 100}%` })),
  );
  const onkeydown = ({ key }) => choose(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  choose(days.length - 1);
  return section(
    `${title} by day`,
    h(
      "figure.card.padded.stack",
      h(
        ".chart",
        h(
          ".scale",
          [top, top / 2, 0].map((value) => h("span", label(value))),
        ),
        h(
          `.plot.${tone}`,
          { tabindex: "0", role: "group", "aria-label": `${title} by day; the arrow keys read each day`, onkeydown },
          bars,
        ),
        h(
          ".dates",
          [days[0], days.at(-1)].map((day) => h("span", dayName(day.name))),
        ),
      ),
      reading,
    ),
  );
}

/** @param {string} title @param {Row[]} rows @param {Measure} measure @returns {HTMLElement} */
function ranking(title, rows, { of }) {
  const most = Math.max(...rows.map(of)) || 1;
  const row = (row) =>
    h(
      ".row",
      h(
        ".grow",
        h(".line", h(".grow.title.clipped", row.name), cost(row)),
        h(".meter", { "--share": `${(of(row) / most) * 100}%` }),
        h(".soft.small", inWords(row)),
      ),
    );
  return section(title, h(".card.rows", rows.map(row)));
}
