// Builds elements. A string only ever becomes a text node, and the content policy refuses markup from strings.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */

/**
 * @param {string} name A tag and its classes, as `div.card.padded`.
 * @param {...(Child | Record<string, unknown>)} rest Attributes and `onevent` listeners if first, then children.
 * @returns {any}
 */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** @template {Element} E @param {E} element @param {...Child} children @returns {E} */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""),
  );
  return element;
}

const ICONS = {
  overview: "M3 12h4l3-7 4 14 3-7h4",
  chat: "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-5 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z",
  messages: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  conversations: "M3 4h13v9H8l-3 3v-3H3zM19 9h2v9h-2v3l-3-3h-6v-2",
  jobs: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  memory: "M6 3h12v18l-6-4.500L6 21z",
  skills: "M12 6c-2-2-6-2-9-1.500v14c3-.500 7-.500 9 1.500 2-2 6-2 9-1.500v-14C18 4 14 4 12 6zv14",
  approvals: "M12 3l8 3v6c0 4-3 7.500-8 9-5-1.500-8-5-8-9V6zM9 12l2 2 4-4",
  usage: "M5 20v-8M12 20V4M19 20V9",
  setup: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  menu: "M4 7h16M4 12h16M4 17h16",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zv18M12 9l5-4M12 14l8-6M12 19l9-7",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  next: "M9 6l6 6-6 6",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  tool: "M5 7l5 5-5 5M13 17h6",
  clip: "M20 11l-8 8a5 5 0 0 1-7-7l8-8a3.400 3.400 0 0 1 5 5l-8 8a1.700 1.700 0 0 1-2.500-2.500L15 7",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  add: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
};

/** @param {keyof ICONS} name @returns {Element} */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}
