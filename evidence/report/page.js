"use strict";
// Every string from the run enters the page through element(), and so as text.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

const marks = {
  correct: ["good", "\u2713"], correct_abstention: ["good", "\u2713"], passed_checks: ["good", "\u2713"], rated: ["good", "\u2713"],
  incorrect: ["bad", "\u00d7"], failed_check: ["bad", "\u00d7"],
  abstention: ["odd", "?"], refused: ["odd", "?"], format_error: ["odd", "f"],
  max_calls: ["odd", "m"], overflow: ["odd", "o"], malformed_call: ["odd", "f"], timeout: ["odd", "t"], finished: ["good", "\u2022"],
  response: ["good", "\u2022"], missing: ["unsent", "\u2013"], skipped: ["unsent", "s"], not_run: ["unsent", "\u00b7"],
};
const markOf = (state) => marks[state] ?? ["broken", "!"];

// Control and direction codes are spelled out, so that a reply cannot hide or reorder its text.
const acting = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const visible = (text) => text.replaceAll("\r\n", "\n").replace(acting, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) node.append(typeof child === "string" ? visible(child) : child);
  return node;
}

function mark(state, title = state) {
  const [className, symbol] = markOf(state);
  return Object.assign(element("span", "mark " + className, symbol), { title: visible(title) });
}

// A named score's mark is an outcome, a number shaded by its place in the range, or missing.
const scores = data.scores ?? [];
const inWords = (m) => m.state === "number" ? String(+m.value.toPrecision(4)) : m.state + (m.why ? ` (${m.why})` : "");

function scoreMark(m, name) {
  const title = `${name}: ${inWords(m)}`;
  if (m.state !== "number") return mark(m.state, title);
  const node = Object.assign(element("span", "mark number", String(+m.value.toPrecision(m.value < 10 ? 3 : 4))), { title: visible(title) });
  node.style.setProperty("--share", m.share ?? 0);
  return node;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button", onclick });
}

function showPage(id, items, size, render, page = 0) {
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const shown = items.slice(page * size, (page + 1) * size);
  byId(id).replaceChildren(...shown.map(render));
  const turn = (label, to) =>
    Object.assign(button("", () => showPage(id, items, size, render, to), label), { disabled: to < 0 || to > last || to === page });
  const count = element("span", "", items.length ? `${page * size + 1} to ${page * size + shown.length} of ${items.length}` : "None.");
  byId(id + "-pages").replaceChildren(...(last > 0
    ? [turn("First", 0), turn("Back", page - 1), count, turn("Next", page + 1), turn("Last", last)]
    : items.length ? [] : [count]));
}

async function promptOf(attempt) {
  let chunk = data.last;
  if (attempt.chunk < data.packed.length) {
    const bytes = Uint8Array.from(atob(data.packed[attempt.chunk]), (c) => c.charCodeAt(0));
    chunk = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
  return chunk.prompts[attempt.prompt].map((turn) => ({ ...turn, text: turn.lines.map((line) => chunk.lines[line]).join("\n") }));
}

// A turn of a transcript is set in from the side by its speaker, which is the first word of its role.
function transcriptTurn({ role, note, text }) {
  return element("div", "turn " + role.split(" ")[0],
    element("h3", "", role, element("span", "", note ? " \u00b7 " + note : "")), text ? element("pre", "", text) : "");
}

function attemptRow(attempt) {
  const name = data.blocks[attempt.block].id + "/" + attempt.job;
  const marked = data.blocks[attempt.block].marks?.[attempt.column] ?? [];
  const row = element("details", "", element("summary", "",
    element("span", "", String(attempt.n || "\u2013")),
    element("span", "", name),
    marked.length
      ? element("span", "", ...marked.map((m, i) => scoreMark(m, scores[i])))
      : element("span", "", mark(attempt.state), attempt.state),
    element("span", "reply", attempt.ending ? element("b", "", attempt.ending + " ") : "", attempt.text.slice(0, 200))));
  row.addEventListener("toggle", async () => {
    row.append(element("p", "note", name + (attempt.facts && " \u00b7 " + attempt.facts)));
    if (marked.length) row.append(element("p", "legend", ...marked.map((m, i) => element("span", "", scoreMark(m, scores[i]), `${scores[i]}: ${inWords(m)}`))));
    marked.forEach((m, i) => m.note && row.append(element("h3", "", "Note on " + scores[i]), element("pre", "", m.note)));
    try {
      for (const turn of await promptOf(attempt)) {
        if (attempt.ending) row.append(transcriptTurn(turn));
        else row.append(element("h3", "", "Prompt: " + turn.role), element("pre", "", turn.text));
      }
    } catch (error) {
      row.append(element("p", "note", `This browser could not unpack the prompt (${error}). It is in the run's plan.jsonl.`));
    }
    if (attempt.ending) return;
    row.append(element("h3", "", markOf(attempt.state)[0] === "broken" ? "Failure" : "Reply"),
      attempt.text ? element("pre", "", attempt.text) : element("p", "note", "No text."));
  }, { once: true });
  return row;
}

let chosenBlock = null;

function showAttempts() {
  const state = byId("state").value, ending = byId("ending").value, job = byId("job").value, search = byId("search").value.toLowerCase();
  const has = (text) => text.toLowerCase().includes(search);
  byId("chosen").hidden = !chosenBlock;
  byId("chosen").textContent = chosenBlock ? visible(`Block ${chosenBlock.id} \u00d7`) : "";
  showPage("list", data.attempts.filter((attempt) =>
    (!chosenBlock || data.blocks[attempt.block] === chosenBlock) &&
    (!state || attempt.state === state) && (!ending || attempt.ending === ending) && (!job || attempt.job === job) &&
    (!search || has(attempt.text) || has(data.blocks[attempt.block].id))), 50, attemptRow);
}

function choose(block) {
  chosenBlock = block;
  for (const id of ["state", "ending", "job", "search"]) byId(id).value = "";
  showAttempts();
  byId("attempts").scrollIntoView();
}

// cellsOf gives a block's names and marks in the chosen view: one score, or else every job's state.
function cellsOf(block, view) {
  return view === "" ? block.jobs.map(([name, state]) => [name, { state }]) : block.marks.map((marked, i) => [block.jobs[i][0], marked[view]]);
}

function showBlocks() {
  const view = byId("view").value, first = data.blocks.slice(0, 1).flatMap((block) => cellsOf(block, view));
  const states = new Set(data.blocks.flatMap((block) => cellsOf(block, view).map(([, m]) => m.state)));
  const longestId = data.blocks.reduce((most, block) => Math.max(most, block.id.length), 0);
  byId("grid").style.setProperty("--tile", Math.min(240, 18 + Math.max((states.delete("number") ? 34 : 20) * first.length, 7 * longestId)) + "px");
  byId("grid-order").textContent = visible(`Left to right: ${first.map(([name]) => name).join(", ")}. Choose a block to see its attempts.`);
  byId("grid-legend").replaceChildren(...[...states].map((state) => element("span", "", mark(state), state)));

  const lowerIsBetter = data.lowerIsBetter?.includes(scores[view]);
  const isBest = (m) => m.state === "number" ? (m.share ?? 0) === (lowerIsBetter ? 0 : 1) : m.state !== "missing" && (markOf(m.state)[0] === "good") === !lowerIsBetter;
  const missed = (block) => !cellsOf(block, view).every(([, m]) => isBest(m));
  showPage("grid", byId("misses").checked ? data.blocks.filter(missed) : data.blocks, 120, (block) =>
    Object.assign(button("tile", () => choose(block), element("b", "", block.id),
      element("span", "", ...cellsOf(block, view).map(([name, m]) => scoreMark(m, name)))), { title: visible(block.id) }));
}

function fillChoices(id) {
  const counts = new Map();
  for (const attempt of data.attempts) if (attempt[id]) counts.set(attempt[id], (counts.get(attempt[id]) ?? 0) + 1);
  byId(id).append(new Option(`all (${data.attempts.length})`, ""));
  for (const [value, count] of counts) byId(id).append(new Option(visible(`${value} (${count})`), value));
  byId(id).onchange = showAttempts;
}

byId("view").append(...scores.map((name, i) => new Option(visible(name), i)), new Option("every job", "", data.rubric, data.rubric));
byId("view").parentNode.hidden = byId("marks-order").hidden = !scores.length;
byId("marks-order").textContent = visible(`A reply's marks, left to right: ${scores.join(", ")}.`);
byId("view").onchange = showBlocks;
fillChoices("state");
fillChoices("ending");
fillChoices("job");
byId("search").oninput = showAttempts;
byId("chosen").onclick = () => choose(null);
byId("misses").onchange = showBlocks;
showBlocks();
showAttempts();
