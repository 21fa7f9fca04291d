// Every string from a run enters the page through element(), and so as text.

// Control and direction codes are spelled out, so that a reply cannot hide or reorder its text.
const acting = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const visible = (text) => text.replaceAll("\r\n", "\n").replace(acting, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

// element takes a tag with its classes, such as "p.note". Children may be nested in lists, and empty ones are left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(typeof child === "string" ? visible(child) : child);
  return node;
}

const having = Object.assign;
const byId = (id) => document.getElementById(id);
const button = (id, label, onclick) => having(element("button", label), { type: "button", onclick }, id && { id });
const note = (...children) => element("p.note", children);
const thousands = (n) => n.toLocaleString("en-US");
const count = (n, thing) => `${thousands(n)} ${thing}${n === 1 ? "" : "s"}`;
const inWords = (name) => name.replaceAll("_", " ").replace(":", ": ");
const figure = (value) => String(+value.toPrecision(Math.abs(value) < 10 ? 3 : 6));
const distinct = (list) => [...new Set(list)];

// disclosure draws its content when it is first opened.
function disclosure(label, content, open = false) {
  const node = having(element("details", element("summary", label)), { open });
  const draw = () => node.append(element("div", content()));
  if (open) draw(); else node.addEventListener("toggle", draw, { once: true });
  return node;
}

const scrolling = (table) => having(element("div.scroll", table), { tabIndex: 0 });

const symbols = {
  correct: ["good", "\u2713"], correct_abstention: ["good", "\u2713"], passed_checks: ["good", "\u2713"], response: ["plain", "\u2022"],
  incorrect: ["bad", "\u00d7"], failed_check: ["bad", "\u00d7"], command_passed: ["good", "\u2713"], command_failed: ["bad", "\u00d7"],
  abstention: ["odd", "?"], refused: ["odd", "?"], format_error: ["odd", "?"], doubtful: ["odd", "?"],
  not_scored: ["plain", "\u2013"], skipped: ["plain", "\u2013"], not_run: ["plain", "\u2013"], excluded: ["plain", "\u2013"],
};

function stateMark(state) {
  const [kind, symbol] = symbols[state] ?? ["broken", "!"];
  return [having(element("span.mark." + kind, symbol), { ariaHidden: "true" }), inWords(state)];
}

// A number is shaded by how near it is to the better end of its range.
function numberMark(value, { min, max, lower_is_better }) {
  const node = element("span.mark.number", figure(value)), share = (value - min) / (max - min);
  node.style.setProperty("--share", lower_is_better ? 1 - share : share);
  return node;
}

// A job's state is its outcome under a score, or else what became of it. A number has none.
function stateOf(cell, score) {
  const { outcome, value, excluded } = cell.marks[score];
  if (cell.state !== "response") return cell.state;
  if (excluded) return "excluded";
  return outcome ?? (value === undefined ? "not_scored" : "");
}

const doubts = {
  cut_off: "cut off by the token limit",
  ambiguous: "the right answer, but not plainly or not alone",
  form: "the right answer, in a form that the score fails",
};

function scoreMark(cell, score) {
  const state = stateOf(cell, score), { doubt } = cell.marks[score];
  if (doubt) return element("span.score", stateMark("doubtful"), " ", element("span.remarks", doubts[doubt] ?? doubt));
  return element("span.score", state ? stateMark(state) : numberMark(cell.marks[score].value, view.scores[score]));
}
