// The page's data, and making elements. Users' words reach the page only as text nodes.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);
const { labels, texts, systems, oracle, reasons } = content;

/** An element, as in h("td.sum", { title: "total" }, children). Children that are false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

const count = (n) => n.toLocaleString("en");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const tone = (saved) => (saved > 0 ? "better" : saved < 0 ? "worse" : "dim");
const shade = (system) => (system === labels.length - 1 ? "after" : "before");

/** Hide a button, and give its focus, if it has it, to `heir`. */
function retire(button, heir) {
  if (document.activeElement === button) heir?.focus({ preventScroll: true });
  button.hidden = true;
}
