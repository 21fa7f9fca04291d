function episodeSummary(cell, episode, column) {
  return [
    cell.ending !== cell.state && element("p", "Ending: ", element("b", inWords(cell.ending))),
    episode.error && element("pre.failed", episode.error),
    episode.answer && element("pre", episode.answer),
    writesView(episode, column),
    episode.note && disclosure("The agent's note", () => element("pre", episode.note)),
    note([episode.facts, episode.policy && "context: " + inWords(episode.policy), episode.tools && "tools: " + episode.tools].filter(Boolean).join(" \u00b7 ")),
  ];
}

function writesView({ writes, turns }, column) {
  if (!writes) return null;
  const { made, misaligned, first, unmade } = writes;
  return [
    element("p", `${count(made, "write")}, ${thousands(misaligned)} misaligned`),
    first && strayWriteView(first, column, turns.find((turn) => turn.calls?.some((call) => call.write === "first"))?.number),
    unmade && disclosure(`${count(unmade.length, "gold write")} not made`, () => element("pre", unmade.join("\n")), !first && unmade.length <= 3),
  ];
}

function strayWriteView({ step, name, nearest, arguments: rows }, column, number) {
  const repeats = nearest === "made" && rows.every(([, written, gold]) => written === gold);
  return element("div.stray",
    element("p", element("b", toMessage([`First misaligned write: step ${step}, `, element("code", name)], column, number))),
    rows.length > 0 && element("table",
      element("thead", element("tr", ["argument", "written", nearest && "gold"].map((heading) => heading && element("th", heading)))),
      element("tbody", rows.map(([argument, written, gold]) => element(nearest && written !== gold ? "tr.differs" : "tr",
        element("td", argument), element("td", written || "(absent)"), nearest && element("td", gold || "(absent)"))))),
    nearest !== "unmade" && note(!nearest ? "No gold write uses this tool." : repeats ? "It repeats a gold write." : "Another write matches this gold one."));
}

// toMessage leads to a message of a column's transcript, and first makes that column one of the pair.
function toMessage(label, column, number) {
  if (!number) return label;
  const place = view.columns.indexOf(column);
  return having(element("a", label), { href: addressWith({}), onclick: async (event) => {
    event.preventDefault();
    if (!readState().pair.includes(column)) await choose({ b: place });
    const shared = byId("shared-turns");
    const find = () => byId("case").querySelector(`[data-messages~="${place}/${number}"]`);
    if (shared && !shared.open && !find()?.checkVisibility()) await new Promise((done) => {
      shared.addEventListener("toggle", done, { once: true });
      shared.open = true;
    });
    const turn = find() ?? byId("case").querySelector(".prompt"); // which has the opening messages
    having(turn, { tabIndex: -1 }).focus({ preventScroll: true });
    turn.scrollIntoView({ block: "center" });
  } });
}

// Each job works in a folder of its own, such as labspec-1234567, and has a home like it.
const withoutFolders = (text) => text.replace(/(?<=[\\/-])(labspec|home)-\d{5,10}(?!\d)/g, "$1");

// A turn's cost and what a policy did with it are no part of what was said.
const saidIn = ({ role, lines, files, calls = [], isError, aside }) =>
  withoutFolders(JSON.stringify([role, lines, files, calls.map((call) => [call.name, call.arguments]), isError, aside]));

// transcriptsView shows what two episodes share once, and the rest in a column each.
function transcriptsView(sides) {
  if (sides.every(({ job }) => !job.episode.turns.length)) return null;
  const dialogues = sides.map(({ job }) => job.episode.turns.filter((turn) => turn.number));
  const agree = (i) => dialogues.every((turns) => turns[i] && saidIn(turns[i]) === saidIn(dialogues[0][i]));
  let shared = 0;
  while (sides.length > 1 && agree(shared)) shared++;

  // Failures and summaries stay with the turn that follows them.
  const rests = sides.map(({ job }) => [...job.episode.turns]), sharedTurns = [];
  for (let i = 0; i < shared; i++) {
    const apart = rests.map((turns) => turns.splice(0, turns.findIndex((turn) => turn.number) + 1));
    sharedTurns.push({ turns: apart.map((turns) => turns.pop()), apart });
  }
  const sharedView = () => sharedTurns.map(({ turns, apart }) => [
    apart.map((steps, i) => steps.map((step) => turnView([step], [sides[i]]))),
    turnView(turns, sides),
  ]);
  const parted = dialogues.some((turns) => turns.length > shared);
  return [
    element("h4", sides.length > 1 ? `Transcripts of ${sides[0].name} and ${sides[1].name}` : "Transcript"),
    sides.map(({ name, job, column }) => job.prompt.map((turn) => turn.lost &&
      element("p.lost", `Under ${name}, `, toMessage(`message ${turn.number} of the prompt`, column, turn.number), ` is ${turn.lost}.`))),
    shared > 0 && having(disclosure(`${count(shared, "message")} after the prompt ${shared === 1 ? "is" : "are"} the same in both`, sharedView, shared <= 6 || !parted), { id: "shared-turns" }),
    sides.length > 1 && element("p.parting", parted ? "Here they part" : "They do not part"),
    rests.some((turns) => turns.length) && element("div.sides.wide.transcripts", sides.map(({ name, cell, column }, i) => element("div",
      element("h5", name), rests[i].map((turn) => turnView([turn], [{ column }])), element("p.end", "Ending: ", element("b", inWords(cell.ending)))))),
  ];
}

// turnView takes one turn as each of the sides has it.
function turnView(turns, sides) {
  const names = sides.map(({ name }) => name);
  const [turn] = turns, isFault = turn.isError || turn.role === "failure";
  const speaker = turn.role === "tool" ? `${turn.isError ? "error from" : "result of"} ${turn.of ?? "a tool"}` : turn.role + (turn.of ? ": " + inWords(turn.of) : "");
  // What holds of every side is said once.
  const each = (selector, words, show = (text) => text) => {
    const said = turns.map(words), isShared = turns.length > 1 && distinct(said).length === 1;
    return (isShared ? said.slice(0, 1) : said).map((text, i) => text && element(selector, !isShared && names[i] && names[i] + ": ", show(text, i)));
  };
  const node = element("div.turn" + (isFault ? ".fault" : "") + ({ assistant: ".assistant", tool: ".tool" }[turn.role] ?? ""),
    element("p.speaker", turn.number && element("span", turn.number + " "), speaker, turn.aside && `, aside with the role ${turn.aside}`),
    each("p.lost", ({ unseen }) => unseen, (text, i) => ["Written with ", toMessage(text, sides[i].column, turns[i].firstUnseen)]),
    turn.lines.length > 0 && element("pre", turn.lines.join("\n")),
    turn.files?.map(fileView),
    turn.calls?.map(callView),
    each("p.lost", ({ lost }) => lost && "This message is " + lost),
    each("p.note", ({ facts }) => facts));
  node.dataset.messages = sides.map(({ column }) => `${view.columns.indexOf(column)}/${turn.number}`).join(" ");
  return node;
}

function callView({ name, arguments: written, write }) {
  const tag = { gold: ["better", "gold write"], first: ["worse", "first misaligned write"], misaligned: ["worse", "misaligned write"] }[write];
  return element("div.call", element("p", element("code", name), " ", tag && element("span.tag." + tag[0], tag[1])), written && element("pre", written));
}

function finalStatesView(sides) {
  const states = sides.map(({ job }) => job.episode.state ?? "");
  if (!states.some(Boolean)) return null;
  const isShared = sides.length > 1 && distinct(states).length === 1;
  const isWhole = !/^(\[cut off at |Binary files |Files .* too many lines to show$)/m.test(states[0]);
  return [
    element("h4", "Final state", isShared && ", the same in both" + (isWhole ? "" : " as far as it is shown")),
    isShared ? stateView(states[0]) : element("div.sides.wide", sides.map(({ name }, i) => element("div", element("h5", name), states[i] ? stateView(states[i]) : note("None.")))),
  ];
}

// A workspace's state is a unified diff, and is shown file by file.
function stateView(state) {
  const cut = state.match(/(?<=^|\n)\[(cut off at \d+ MiB: .*)\]\n$/);
  if (cut) return [element("p.lost", `This diff is ${cut[1]}.`), cut.index > 0 && stateView(state.slice(0, cut.index))];
  if (!state.startsWith("diff --git ")) return element("pre", state);
  return state.split(/^(?=diff --git )/m).map((file, i) => {
    const [header, ...lines] = file.replace(/\n$/, "").split("\n");
    const hunks = lines.findIndex((line) => line.startsWith("@@")), body = hunks < 0 ? [] : lines.slice(hunks);
    const remarks = (hunks < 0 ? lines : lines.slice(0, hunks)).filter((line) => !/^(---|\+\+\+) /.test(line));
    const changed = (sign) => body.filter((line) => line[0] === sign).length;
    const path = header.match(/^diff --git a\/(.*) b\/\1$/)?.[1] ?? header.slice("diff --git ".length);
    const size = remarks.some((line) => line.startsWith("Binary files ")) ? "binary or large, not shown"
      : remarks.some((line) => line.endsWith(" too many lines to show")) ? "too many changes to show"
      : `+${changed("+")} \u2212${changed("-")}`;
    return disclosure([element("code", path), " " + size], () => [
      remarks.length > 0 && note(remarks.join(" \u00b7 ")),
      body.length > 0 && element("div.diff", body.map((line) => element("div.line" + ({ "+": ".added", "-": ".removed", "@": ".hunk" }[line[0]] ?? ""), line.replace(/\r$/, "")))),
    ], i < 5 && body.length <= 200);
  });
}
