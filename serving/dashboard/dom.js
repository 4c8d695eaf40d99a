// Builds elements. A string always becomes text, never markup.

const nodes = (children) => [children].flat(Infinity).filter((one) => one || one === 0);

/** `tag` may carry classes, as in "div.card". */
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key === "style")
      Object.entries(value).forEach((rule) => node.style.setProperty(...rule));
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...nodes(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...nodes(children));
export const failure = (message) => element("p.failure", { role: "alert" }, message);

/** Shows what `make` gives, or why it failed. Of several calls, only the latest counts. */
export async function load(node, make, { waiting = "Loading…", retry = true } = {}) {
  const turn = (node.turn = Symbol());
  if (waiting) fill(node, element("p.waiting", { role: "status" }, waiting));
  let content;
  try {
    content = await make();
  } catch (error) {
    const again = () => load(node, make, { waiting });
    content = [failure(error.message), retry && button("Try again", again)];
  }
  if (node.turn === turn) fill(node, content);
}

export const button = (words, onclick, attributes = {}) =>
  element("button", { type: "button", onclick, ...attributes }, words);

let fields = 0;

export function field(words, control, hint) {
  control.id = `field-${++fields}`;
  const label = element("label", { for: control.id }, words);
  return element("div.field", {}, label, control, hint && element("small", {}, hint));
}

/** Each choice is a value, or a value and its words. */
export function select(choices, attributes = {}, chosen) {
  const options = choices
    .map((one) => (Array.isArray(one) ? one : [one, one]))
    .map(([value, words]) => element("option", { value, selected: value === chosen }, words));
  return element("select", attributes, options);
}

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
    // On a phone the answer lies below the form.
    if (matchMedia("(max-width: 52rem)").matches)
      event.submitter?.scrollIntoView({ behavior: "smooth" });
  };
  return element("form", { onsubmit: submit }, children);
}

export const card = (title, ...children) =>
  element("section.card", {}, title && element("h2", {}, title), children);
export const more = (title, ...children) =>
  element("details", {}, element("summary", {}, title), children);
export const row = (...children) => element("div.row", {}, children);
export const text = (...children) => element("p", {}, children);
export const small = (...children) => element("small", {}, children);
export const link = (href, words, attributes = {}) => element("a", { href, ...attributes }, words);
export const list = (items) =>
  element(
    "ul",
    {},
    items.map((one) => element("li", {}, one)),
  );

export function table(header, rows) {
  const head = element(
    "tr",
    {},
    header.map((words) => element("th", { scope: "col" }, words)),
  );
  const body = rows.map((cells) =>
    element(
      "tr",
      {},
      cells.map((one) => element("td", {}, one)),
    ),
  );
  return element("div.scroll", { tabindex: 0 }, element("table", {}, head, body));
}
