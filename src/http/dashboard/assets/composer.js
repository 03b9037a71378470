// Where a message is written: text, attachments, send and stop.

import { fill, h, icon } from "./dom.js";
import { action, toast } from "./parts.js";

/** What fits in one request, once it is in Base64. */
const MOST_MEGABYTES = 23;

/** @typedef {{text: string, attachments: {name: string, media_type: string | null, data: string}[]}} Message */

/** @param {File} file @returns {Promise<Message["attachments"][0]>} */
function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, media_type: file.type || null, data: reader.result.split(",").pop() });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });
}

/** @param {(message: Message) => Promise<unknown>} send @param {() => Promise<unknown>} stop @returns {HTMLElement & {setBusy: (isBusy: boolean) => void}} */
export function composer(send, stop) {
  let files = [];
  const isTouch = matchMedia("(pointer: coarse)").matches;
  const text = h("textarea", {
    rows: "1",
    dir: "auto",
    placeholder: "Write a message, or /help",
    "aria-label": "Message",
    autofocus: !isTouch,
  });
  const picker = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => (attach(picker.files), (picker.value = "")),
  });
  const attached = h(".files");
  const named = (button, ariaLabel) => Object.assign(button, { ariaLabel, title: ariaLabel });
  const stopper = named(action("", [icon("stop"), "Stop"], stop), "Stop");
  const element = h(
    ".composer",
    attached,
    h(
      ".line",
      named(
        action(".quiet", icon("clip"), async () => picker.click()),
        "Attach files",
      ),
      picker,
      text,
      stopper,
      named(action(".primary", icon("send"), submit), "Send"),
    ),
  );

  function draw() {
    const chip = (file) =>
      named(
        action(
          "",
          [file.name.slice(0, 30), icon("close")],
          async () => ((files = files.filter((it) => it !== file)), draw()),
        ),
        `Remove ${file.name}`,
      );
    fill(attached, files.map(chip));
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
  }
  function attach(more) {
    const bytes = [...files, ...more].reduce((sum, file) => sum + file.size, 0);
    if (bytes > MOST_MEGABYTES << 20)
      return toast(new Error(`a message carries at most ${MOST_MEGABYTES} MB of files`));
    files = [...files, ...more];
    draw();
  }
  async function submit() {
    const [written, chosen] = [text.value, files];
    if (!written.trim() && !chosen.length) return;
    [text.value, files] = ["", []];
    draw();
    try {
      await send({ text: written, attachments: await Promise.all(chosen.map(encoded)) });
    } catch (error) {
      [text.value, files] = [written + text.value, [...chosen, ...files]];
      draw();
      toast(error);
    }
  }

  text.addEventListener("input", draw);
  text.addEventListener("keydown", (event) => {
    // Enter also ends the composing of a Chinese or Japanese word, which Safari reports only as key 229.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape" && !stopper.hidden) stopper.click();
    if (event.key === "Enter" && !event.shiftKey && !isTouch) (event.preventDefault(), submit());
  });
  text.addEventListener("paste", ({ clipboardData }) => attach(clipboardData.files));
  element.addEventListener("dragover", (event) => (event.preventDefault(), element.classList.add("dropping")));
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener(
    "drop",
    (event) => (event.preventDefault(), element.classList.remove("dropping"), attach(event.dataTransfer.files)),
  );
  element.setBusy = (isBusy) => (stopper.hidden = !isBusy);
  element.setBusy(false);
  return element;
}
