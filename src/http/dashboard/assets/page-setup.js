// The first run: a model, chat platforms and the time zone. Each form tests what it is given before it saves.

import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { explained, field, notice, page, pill } from "./parts.js";

/** @typedef {import("./app.js").View} View */
/** @typedef {import("./dom.js").Child} Child */

const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

/** @param {View} view @returns {Promise<HTMLElement>} */
export default async function setup(view) {
  let state = await view.get("setup");
  const [marks, claim] = [{ model: h("span"), platforms: h("span.line"), zone: h("span") }, h("div")];
  let [shown, startLink] = [];
  const draw = () => {
    if (shown === (shown = JSON.stringify([state, startLink]))) return;
    const { model, platforms, timezone, claim_code } = state;
    const [listed, connected] = [
      platforms.filter((kind) => kind.hears != null),
      platforms.filter((kind) => kind.hears),
    ];
    fill(marks.model, model && !model.problem ? pill("good", model.name) : pill("warn", "Needed"));
    fill(
      marks.platforms,
      listed.length
        ? listed.map(({ hears, title }) => (hears ? pill("good", title) : pill("warn", `${title}, not connected`)))
        : pill("plain", "Optional"),
    );
    fill(marks.zone, timezone ? pill("good", timezone) : pill("plain", "This machine's"));
    claim.hidden = !claim_code || !connected.length;
    const text = [
      "The bot has no owner yet. Send it ",
      h("code", `${connected[0]?.command_mark}start ${claim_code}`),
      " in private to become that.",
    ];
    fill(claim, notice("warn", text, startLink && outside(startLink + claim_code, "Open the chat")));
  };
  const refresh = async () => ((state = await view.get("setup")), draw());
  draw();
  view.live(refresh);
  const step = (title, about, mark, ...body) =>
    h("section.card.padded.step", h(".stack", h("h2", title), h("p.soft.small", about), mark), h(".stack", body));
  return page(
    state.model ? "Set-up" : "Welcome",
    "Keys and tokens are tested first, kept on this machine, and never shown again.",
    null,
    step(
      "Model",
      "What the bot thinks with. It is all that you need to chat here.",
      marks.model,
      modelForm(view, state),
    ),
    step(
      "Chat platforms",
      "Where else people can reach the bot. Add as many as you like.",
      marks.platforms,
      platformForm(view, state, (link) => (startLink = link)),
      claim,
    ),
    step("Time zone", "For reminders, and for the days that budgets count.", marks.zone, zoneForm(view, state)),
  );
}

/** @type {(href: string, label: string) => Child} */
const outside = (href, label) =>
  /^https?:/.test(href) && h("a.button", { href, target: "_blank", rel: "noopener noreferrer" }, label);

/**
 * @param {string} name @param {string} verb @param {Child} fields
 * @param {(values: Record<string, string>) => Promise<Child>} save Returns what to show.
 * @returns {HTMLFormElement}
 */
function form(name, verb, fields, save) {
  const [button, outcome] = [h("button.primary", verb), h(".stack", { role: "status" })];
  const element = h("form.stack", { "aria-label": name, onsubmit }, fields, h(".line", button), outcome);
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy === "true") return;
    Object.assign(button, { ariaBusy: "true", textContent: "Testing…" });
    fill(outcome);
    try {
      fill(outcome, await save(Object.fromEntries(new FormData(element))));
      for (const secret of element.querySelectorAll("[type=password]")) secret.value = "";
    } catch (error) {
      fill(outcome, notice("bad", explained(error)));
    }
    Object.assign(button, { ariaBusy: "false", textContent: verb });
  }
  return element;
}

/** @template T @param {string} name @param {T[]} items @param {T} chosen @param {(item: T) => Child} fieldsOf @returns {[HTMLElement, HTMLElement]} */
function chooser(name, items, chosen, fieldsOf) {
  const fields = h(".stack", fieldsOf(chosen));
  const options = items.map((item) =>
    h("option", { value: item.name, selected: item === chosen }, item.title ?? item.name),
  );
  return [
    h("select", { name, onchange: (event) => fill(fields, fieldsOf(items[event.target.selectedIndex])) }, options),
    fields,
  ];
}

/** @param {View} view @param {any} state @returns {HTMLElement} */
function modelForm(view, { vendors, model }) {
  const fieldsOf = (vendor) => {
    const isPresent = vendor.name === model?.provider;
    const address = {
      type: "url",
      required: !isPresent && !vendor.base_url,
      placeholder: isPresent ? "As it is" : (vendor.base_url ?? "https://example.com/v1"),
    };
    return [
      (vendor.is_local || !vendor.base_url) && field("Address", input("base_url", address)),
      field("Model", input("name", { required: true, value: isPresent ? model.name : vendor.model })),
      field(
        "API key",
        input("key", { type: "password" }),
        vendor.is_local
          ? "Most local servers need none."
          : (vendor.has_key || (isPresent && !model.problem)) && "Leave it empty to keep the one that is set.",
      ),
    ];
  };
  const [select, fields] = chooser(
    "provider",
    vendors,
    vendors.find(({ name }) => name === model?.provider) ?? vendors[0],
    fieldsOf,
  );
  return form("Model", "Test and save", [field("Provider", select), fields], async (values) => {
    const { said } = await view.post("setup/model", values);
    // The daemon reloads a moment after a file changes, and a first message should find the model there.
    for (let tries = 0; tries < 40; tries++) {
      const { model } = await view.get("setup");
      if (model?.name === values.name.trim() && !model.problem) break;
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
    return notice("good", `Saved. ${said}.`, h("a.button", { href: view.link("chat") }, "Start chatting"));
  });
}

/** @param {string} guide @returns {HTMLElement} A manifest in it is set apart, and one click selects it. */
function guideOf(guide) {
  const piece = (text, index) =>
    index % 2 ? h("pre", { tabindex: "0" }, text) : text.trim() && h("p.soft.small.text", sentence(text.trim()));
  return h(".guide.stack", guide.split(/^(\{$[^]*?^\})$/m).map(piece));
}

/** @param {View} view @param {any} state @param {(link: string | null) => void} learn @returns {HTMLElement} */
function platformForm(view, { platforms }, learn) {
  const credential = ({ key, label, is_secret, is_optional, is_set }) =>
    field(
      label + (is_optional ? " (optional)" : ""),
      input(key, { type: is_secret ? "password" : "text", required: !is_optional && !is_set }),
      is_set && "Leave it empty to keep the one that is set.",
    );
  const fieldsOf = ({ guide, credentials }) => [guideOf(guide), credentials.map(credential)];
  const [select, fields] = chooser("platform", platforms, platforms[0], fieldsOf);
  return form(
    "Chat platform",
    "Test and save",
    [field("Platform", select), fields],
    async ({ platform, ...values }) => {
      const { said, start_link, invite, faults } = await view.post(`setup/platforms/${platform}`, values);
      learn(start_link);
      const warnings = faults.map(({ cause, fix }) => notice("warn", explained({ message: cause, fix })));
      return [notice("good", `Saved. ${said}.`, invite && outside(invite, "Add the bot")), warnings];
    },
  );
}

/** @param {View} view @param {any} state @returns {HTMLElement} */
function zoneForm(view, { timezone }) {
  const zone = input("name", {
    required: true,
    list: "zones",
    value: timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  const zones = h(
    "datalist",
    { id: "zones" },
    Intl.supportedValuesOf("timeZone").map((name) => h("option", name)),
  );
  return form("Time zone", "Save", [field("Zone", zone), zones], async (values) =>
    notice("good", `${(await view.post("setup/timezone", values)).said}.`),
  );
}
