// Builds the page from nodes. A string is always text, and never markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const note = (text, kind = "muted") => html("p", { class: kind }, text);

// Each cell is isolated, so that right-to-left text cannot reorder its neighbours.
export const row = (cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, html("bdi", {}, cell))));

export const table = (header, rows) =>
  html("table", {}, html("tr", {}, ...header.map((name) => html("th", {}, name))), ...rows);

export const whole = (number) => Math.round(number).toLocaleString("en");

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export const duration = (seconds) => (seconds < 1 ? `${compact(seconds * 1000)} ms` : `${compact(seconds)} s`);

export const bytes = (count) => (count < 2 ** 20 ? `${whole(count / 1024)} KiB` : `${compact(count / 2 ** 20)} MiB`);
