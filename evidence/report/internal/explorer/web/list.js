const pageSize = 25;

// Where a case has several blocks, each is listed and counted.
let unit;

function listFrame() {
  const cases = new Set(items.map(({ row }) => row.case ?? row.id)).size, unstarted = runs.reduce((n, run) => n + run.unstarted, 0);
  unit = cases === items.length ? "case" : "trial";
  const hasAny = (holds) => items.some(({ rows }) => rows.some(({ cells }) => cells.some(({ marks }) => marks.some(holds))));
  const causes = [
    unit === "trial" && "count each trial of a case",
    hasAny(({ value }) => value === undefined) && "include trials in which a condition has no value",
    hasAny(({ doubt }) => doubt) && "set doubtful replies apart from wrong ones",
  ].filter(Boolean);
  return [
    causes.length > 0 && having(note(`These counts can differ from the tables', since they ${causes.join(", and ")}.`), { id: "counting" }),
    having(element("p.found"), { id: "found", tabIndex: -1, role: "status" }),
    having(element("ol"), { id: "list" }),
    having(element("nav"), { id: "pages", ariaLabel: "Pages" }),
    unit === "trial" && note(`A trial puts a case once to every condition. These come from ${count(cases, "case")}.`),
    unstarted && note(`Not listed: ${count(unstarted, "trial")} of which nothing was sent.`),
  ];
}

function changeTag(item, state) {
  const change = changeOf(item, state);
  return (change === "better" || change === "worse") && element("span.tag." + change, changeNames(state.score)[change].toLowerCase());
}

function listedItem(item, state) {
  const name = link(item.key, { case: item.key });
  const cells = state.columns.map((column) => {
    const cell = cellOf(item, column);
    return element(state.columns.length > 2 && state.pair.includes(column) ? "div.cell.paired" : "div.cell",
      element("span.condition", column.name), scoreMark(cell, state.score),
      cell.ending && cell.ending !== "finished" && cell.ending !== cell.state && element("span.ending", inWords(cell.ending)),
      cell.reply && element("span.reply", cell.reply));
  });
  return element("li",
    element("div.about", name, " ", changeTag(item, state), item.row.question && element("span.question", item.row.question)),
    element("div.cells", cells));
}

// drawList returns the reader to the case that was just left, if it is listed.
function drawList(state, kept, left) {
  const last = Math.max(1, Math.ceil(kept.length / pageSize)), place = left ? kept.findIndex((item) => item.key === left) : -1;
  const page = place < 0 ? Math.min(state.page, last) : Math.floor(place / pageSize) + 1;
  if (page !== state.page) history.replaceState(null, "", addressWith({ page }));
  const first = (page - 1) * pageSize, shown = kept.slice(first, first + pageSize);

  const total = kept.length === items.length ? count(items.length, unit) : `${thousands(kept.length)} of ${count(items.length, unit)}`;
  fill(byId("found"), total, last > 1 && `, showing ${thousands(first + 1)} to ${thousands(first + shown.length)}`);
  fill(byId("list"), shown.map((item) => listedItem(item, state))).className = state.columns.length > 3 ? "many" : "";

  const turn = (label, to) => having(
    button("page-" + label.toLowerCase(), label, () => choose({ page: to }).then(() => moveTo(byId("found")))),
    { disabled: to < 1 || to > last || to === page });
  fill(byId("pages"), last > 1 && [turn("First", 1), turn("Previous", page - 1), element("span", `${thousands(page)} of ${thousands(last)}`), turn("Next", page + 1), turn("Last", last)]);

  if (place >= 0) {
    const row = byId("list").children[place - first];
    row.querySelector("a").focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  } else if (left) moveTo(byId("found"));
}
