// The frame: signs in, follows the address, and shows one page at a time.

import { fill, h, icon } from "./dom.js";
import { sentence } from "./format.js";
import { action, explained, notice, page } from "./parts.js";
import { get, post, query, signIn, signOut } from "./server.js";

/**
 * What a page is given.
 * @typedef {object} View
 * @property {string} profile
 * @property {string | undefined} item What follows the page's name in the address.
 * @property {Record<string, string>} fields The address's query.
 * @property {any} overview
 * @property {AbortSignal} left Fires when the page is left.
 * @property {(path: string, fields?: Record<string, unknown>) => string} link
 * @property {(path: string, fields?: Record<string, unknown>) => Promise<any>} get
 * @property {(path: string, body?: unknown) => Promise<any>} post
 * @property {(path: string, body?: unknown) => Promise<any>} change Posts, and shows the page afresh.
 * @property {(load: () => Promise<unknown>) => void} live Repeats while the page is seen.
 * @property {(path: string, shown: unknown) => void} follow Shows the page afresh once that answer is no longer `shown`.
 */

const PAGES = {
  overview: "Overview",
  chat: "Chat",
  messages: "Messages",
  approvals: "Approvals",
  conversations: "Conversations",
  jobs: "Jobs",
  memory: "Memory",
  skills: "Skills",
  usage: "Usage",
  setup: "Set-up",
};
const POLL_MILLISECONDS = 2000;
const root = document.getElementById("app");
const mark = (size) => h("img", { src: "/assets/icon.svg", alt: "", width: size, height: size });
let visit = new AbortController();

/** @param {string} title @param {string} advice @param {HTMLElement} [more] */
function showGate(title, advice, more) {
  visit.abort();
  fill(root, h("main.gate", mark(48), h("h1", title), h("p.soft", sentence(advice)), more));
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.theme || system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = localStorage.theme = other === system ? "" : other;
}

/** @param {View} view @param {string} name @returns {HTMLElement} */
function sidebar(view, name) {
  const counts = [h("span.count"), h("span.count")];
  const count = ({ profiles }) => {
    const number = profiles.find((profile) => profile.name === view.profile)?.waiting ?? 0;
    for (const count of counts) Object.assign(count, { hidden: !number, textContent: number });
  };
  count(view.overview);
  view.live(async () => {
    view.overview = await get("/dashboard/overview");
    count(view.overview);
    dispatchEvent(new Event("overview"));
  });
  const entry = ([id, title]) =>
    h(
      "a",
      { href: view.link(id), "aria-current": id === name && "page" },
      icon(id),
      title,
      id === "approvals" && counts[0],
    );
  const options = view.overview.profiles.map(({ name }) => h("option", { selected: name === view.profile }, name));
  const onchange = (event) => (location.hash = `/${event.target.value}/${name}`);
  const tool = (picture, label, work) => action(".quiet", [icon(picture), label], work);
  // Only a narrow window shows it.
  const menu = h("button.quiet.menu", { "aria-expanded": "false" }, counts[1], "Menu", icon("menu"));
  menu.addEventListener("click", () => (menu.ariaExpanded = menu.ariaExpanded !== "true"));
  return h(
    "aside.side",
    h("a.brand", { href: view.link("overview") }, mark(26), "talaria"),
    menu,
    options.length > 1 && h("select", { "aria-label": "Profile", onchange }, options),
    h("nav", { "aria-label": "Pages" }, Object.entries(PAGES).map(entry)),
    h(
      ".tools",
      tool("theme", "Theme", async () => switchTheme()),
      tool("leave", "Sign out", signOut),
    ),
  );
}

/** @param {string} profile @param {string | undefined} item @param {Record<string, string>} fields @param {any} overview @returns {View} */
function viewOf(profile, item, fields, overview) {
  const left = visit.signal;
  const view = {
    profile,
    item,
    fields,
    overview,
    left,
    link: (path, fields = {}) => `#/${profile}/${path}${query(fields)}`,
    get: (path, fields) => get(`/dashboard/${path}`, { ...fields, profile }),
    post: (path, body) => post(`/dashboard/${path}${query({ profile })}`, body),
    change: (path, body) => view.post(path, body).finally(() => left.aborted || show(true)),
    async live(load) {
      for (;;) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
        if (left.aborted) return;
        if (!document.hidden)
          await load().then(
            () => setOffline(false),
            (error) => setOffline(error.status === 0),
          );
      }
    },
    follow(path, shown) {
      view.live(
        async () => JSON.stringify(await view.get(path)) === JSON.stringify(shown) || left.aborted || show(true),
      );
    },
  };
  return view;
}

/** @param {boolean} isOffline */
function setOffline(isOffline) {
  const shown = document.getElementById("offline");
  if (!isOffline) shown?.remove();
  else if (!shown)
    document.getElementById("toasts").append(h(".bad", { id: "offline" }, "The daemon does not answer. Trying again…"));
}

/** @param {View} view @param {string} name @returns {Promise<HTMLElement>} */
async function contentOf(view, name) {
  try {
    return await (await import(`./page-${name}.js`)).default(view);
  } catch (error) {
    return page(
      PAGES[name],
      null,
      null,
      notice(
        "bad",
        explained(error),
        action("", "Try again", () => show(true)),
      ),
    );
  }
}

/** @param {boolean} [isRefresh] Keeps the place on the page. @returns {Promise<void>} */
async function show(isRefresh) {
  const [path, search] = location.hash.slice(2).split("?");
  const { code, ...fields } = Object.fromEntries(new URLSearchParams(search));
  const [named, wanted, item] = path.split("/");
  const profile = named || "default";
  if (code) {
    history.replaceState(null, "", `#/${path}`);
    // A used link does no harm in a browser that is signed in already.
    await signIn(code).catch(() => {});
  }
  visit.abort();
  const { signal } = (visit = new AbortController());
  let overview;
  try {
    overview = await get("/dashboard/overview");
  } catch (error) {
    if (error.status !== 401)
      return showGate(
        "No answer",
        `${error.message}; ${error.fix}.`,
        action("", "Try again", () => show()),
      );
    return (
      code &&
      showGate("That link is used up", "Each works once, and not for long. Run `talaria dashboard` for another.")
    );
  }
  if (signal.aborted) return;
  const lacksModel = overview.profiles.find(({ name }) => name === profile)?.has_model === false;
  const name = Object.hasOwn(PAGES, wanted) ? wanted : lacksModel ? "setup" : "overview";
  if (name !== wanted) history.replaceState(null, "", `#/${profile}/${name}`);
  const view = viewOf(profile, item, fields, overview);
  const main = h("main", { tabindex: "-1" }, await contentOf(view, name));
  if (signal.aborted) return;
  const [place, opened] = [scrollY, [...root.querySelectorAll("details[open][data-key]")].map((it) => it.dataset.key)];
  document.title = `${PAGES[name]} · talaria`;
  fill(
    root,
    h("button.skip", { onclick: () => main.focus() }, "Skip to the page"),
    h(".frame", sidebar(view, name), main),
  );
  for (const details of main.querySelectorAll("details[data-key]"))
    details.open = isRefresh && opened.includes(details.dataset.key);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, isRefresh ? place : 0);
}

document.documentElement.dataset.theme = localStorage.theme ?? "";
addEventListener("signedout", () =>
  showGate("Sign in", "Run `talaria dashboard` where the daemon runs, and open the link that it prints."),
);
addEventListener("hashchange", () => show());
show();
