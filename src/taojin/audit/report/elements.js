// Building blocks. A string given as a child always becomes a text node.
const { summary, findings, is_estimate: isEstimate } = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = ["svg", "rect", "line", "text"];

function el(tag, attributes, ...children) {
  const node = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (part, total) => `${(total ? (100 * part) / total : 0).toFixed(1)}%`;
const short = (value) => (Math.abs(value) >= 1000 ? whole(value) : String(+value.toPrecision(3)));
const sum = (values) => values.reduce((total, value) => total + value, 0);

function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 5);
  return `${short(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

function duration(seconds) {
  return seconds < 120 ? `${short(seconds)} s` : seconds < 7200 ? `${short(seconds / 60)} min` : `${short(seconds / 3600)} h`;
}

function bar(total, ...parts) {
  const width = (part) => `width:${(100 * part) / (total || 1)}%;min-width:${part ? 2 : 0}px`;
  return el("div", "bar", parts.map((part) => el("i", { style: width(part) })));
}

function section(name, ...content) {
  return el("section", { id: name }, el("h2", {}, say(name)), content);
}

// Each row is a name, a bar and numbers.
function table(headings, rows) {
  if (!rows.length) return el("p", "soft", say("none"));
  const cells = ([name, picture, ...numbers]) =>
    el("tr", {}, el("td", { class: "name", title: name }, name), el("td", "wide", picture), numbers.map((each) => el("td", "number", each)));
  const head = headings.length > 0 && el("tr", {}, el("th", { colspan: 2 }), headings.map((each) => el("th", "number", say(each))));
  return el("div", "scroll", el("table", {}, head, rows.map(cells)));
}

function example(lead, details, text) {
  return el("div", "example", el("div", { class: "mono", title: details }, el("b", {}, lead), ` · ${details}`), el("p", { dir: "auto" }, text));
}
