// The chat, as the first owner, over the conversations of the HTTP API.

import { composer } from "./composer.js";
import { fill, h, icon } from "./dom.js";
import { follow } from "./events.js";
import { Feed } from "./feed.js";
import { action, empty, notice } from "./parts.js";
import { questionCard } from "./question.js";
import { get, post, query, request } from "./server.js";

const CHATS = "/v1/conversations";

/** @param {import("./app.js").View} view @returns {Promise<HTMLElement>} */
export default async function chat(view) {
  const { profile, left } = view;
  const { data: chats } = await get(CHATS, { profile, limit: 30 });
  // A new chat is made when its first message is sent.
  let id = view.item === "new" ? undefined : (view.item ?? chats[0]?.id);
  let beginning;
  const at = (path) => `${CHATS}/${encodeURIComponent(id)}${path}`;
  const past = id ? await get(at(""), { profile }) : { events: [], last_event: 0 };

  const chooser = h(
    "select",
    {
      "aria-label": "Chat",
      hidden: !chats.length,
      onchange: () => (location.hash = view.link(`chat/${chooser.value}`)),
    },
    !id && h("option", { value: "new" }, "New chat"),
    chats.map((it) => h("option", { value: it.id, selected: it.id === id }, it.title ?? "Untitled")),
  );
  const newFeed = () => new Feed((text) => send({ text }), addressOf);
  const [feed, questions, working] = [newFeed(), h(".stack"), h(".working", { role: "img", "aria-label": "Working" })];
  const greeting = empty(
    "chat",
    "What can I do for you?",
    "Ask something, attach a file, or have me remind you of something tomorrow.",
  );
  const content = h(".talk", past.has_more && earlier(past.events[0].id), feed.element, questions, working, greeting);
  const input = composer(send, () => post(at(`/interrupt${query({ profile })}`)));
  const scroll = scroller(content);

  async function send(message) {
    if (!id) await (beginning ??= begin(message.text).finally(() => (beginning = null)));
    await post(at(`/messages${query({ profile })}`), message);
    scroll.scrollTop = scroll.scrollHeight;
  }
  async function begin(text) {
    ({ id } = await post(CHATS + query({ profile })));
    history.replaceState(null, "", view.link(`chat/${id}`));
    Object.assign(chooser.options[0], { value: id, text: text.slice(0, 60) || "Untitled" });
    listen();
  }
  async function addressOf(file) {
    const address = URL.createObjectURL(await (await request(at(`/files/${file}${query({ profile })}`))).blob());
    left.addEventListener("abort", () => URL.revokeObjectURL(address));
    return address;
  }
  function earlier(before) {
    const button = action("", "Show earlier", async () => {
      const [{ events, has_more }, older] = [await get(at(""), { profile, before }), newFeed()];
      events.forEach((event) => older.add(event));
      older.element.querySelectorAll(".choices").forEach((choices) => choices.remove());
      button.replaceWith(...(has_more ? [earlier(events[0].id)] : []), older.element);
    });
    return button;
  }
  function listen() {
    follow(at("/events"), { profile, after: past.last_event }, hear, left);
  }
  function hear(event) {
    feed.add(event);
    if (event.approval || (questions.firstChild && event.id)) showQuestions().catch(() => {});
    showState();
  }
  async function showQuestions() {
    const waiting = (await view.get("approvals")).questions.filter(({ code }) => feed.approvals.has(code));
    fill(
      questions,
      waiting.map((it) =>
        questionCard(it, (verdict) => view.post(`approvals/${it.code}`, { verdict }).then(showQuestions)),
      ),
    );
    showState();
  }
  function showState() {
    feed.element.hidden = !feed.element.firstChild;
    greeting.hidden = !feed.element.hidden;
    questions.hidden = !questions.firstChild;
    working.hidden = !feed.open.size || !questions.hidden;
    input.setBusy(feed.open.size > 0);
  }

  past.events.forEach(hear);
  showState();
  if (id) listen();
  const lacksModel = view.overview.profiles.find(({ name }) => name === profile)?.has_model === false;
  return h(
    ".chat",
    h("header", h("h1", "Chat"), chooser, h("a.button", { href: view.link("chat/new") }, icon("add"), "New")),
    scroll,
    h(
      "footer.stack",
      lacksModel &&
        notice(
          "warn",
          "There is no model to answer with yet.",
          h("a.button", { href: view.link("setup") }, "Choose a model"),
        ),
      input,
    ),
  );
}

/** @param {HTMLElement} content @returns {HTMLElement} It follows what is added, unless the reader has scrolled up. */
function scroller(content) {
  const element = h(".scroll", { tabindex: "0" }, content);
  let [isAtEnd, lastTop] = [true, 0];
  element.addEventListener("scroll", () => {
    const { scrollHeight, scrollTop, clientHeight } = element;
    isAtEnd = scrollHeight - scrollTop - clientHeight < 40 || (isAtEnd && scrollTop >= lastTop);
    lastTop = scrollTop;
  });
  new ResizeObserver(() => isAtEnd && (element.scrollTop = element.scrollHeight)).observe(content);
  return element;
}
