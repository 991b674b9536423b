// The matrix of operators. It is one stop for Tab, and the arrow keys move within it.
function countCells() {
  const operators = new Map();
  for (const { op, type, mode, standing, change } of results) {
    if (!operators.has(op)) operators.set(op, new Map());
    const cells = operators.get(op);
    for (const key of [type, mode]) {
      if (!cells.has(key)) cells.set(key, { counts: new Map(), fresh: 0 });
      const cell = cells.get(key);
      cell.counts.set(standing, (cell.counts.get(standing) ?? 0) + 1);
      cell.fresh += change === NEW;
    }
  }
  return operators;
}

function drawMatrix() {
  const columns = [...table.types.map((type) => ["type", type]), ...table.modes.map((mode) => ["mode", mode])];
  const edge = (at) => (at === table.types.length ? "first" : "");
  const heads = columns.map(([, value], at) => make("th", { scope: "col", className: edge(at) }, value));
  const rows = [...countCells()].map(([op, cells]) => {
    const row = columns.map(([name, value], at) =>
      make("td", { className: edge(at) }, cells.has(value) ? matrixCell(cells.get(value), op, name, value) : ""));
    return make("tr", {}, make("th", { scope: "row" }, op), ...row);
  });
  find("#matrix").append(make("thead", {}, make("tr", {}, make("th", {}, "operator"), ...heads)), make("tbody", {}, ...rows));
  find("#matrix button")?.setAttribute("tabindex", 0);
}

// `counts` has the worst standing first, as the results have.
function matrixCell({ counts, fresh }, op, name, value) {
  const [worst] = counts.keys();
  const sum = (test) => [...counts].reduce((total, [standing, count]) => total + (test(standing) ? count : 0), 0);
  const [shown, total] = [sum((each) => each === worst || (FAULTS.has(worst.key) && FAULTS.has(each.key))), sum(() => true)];
  const words = [...counts].map(([standing, count]) => `${number(count)} ${standing.label}`);
  const title = `${op}, ${value}: ${words.join(", ")}${fresh ? `; ${number(fresh)} ${NEW}` : ""}`;
  const className = worst.key === "pass" && shown < total ? "pass partly" : worst.key;
  const onclick = () => list({ op, [name]: value });
  const text = shown < total ? `${number(shown)}/${number(total)}` : number(total);
  const properties = { type: "button", tabIndex: -1, className, title, ariaLabel: title, onclick };
  return make("button", properties, symbolOf(worst), text, fresh ? `, ${number(fresh)} new` : "");
}

find("#matrix").addEventListener("focusin", (event) => {
  find('#matrix [tabindex="0"]').tabIndex = -1;
  event.target.tabIndex = 0;
});
find("#matrix").addEventListener("keydown", (event) => {
  if (!ARROWS[event.key] || !isPlainKey(event)) return;
  event.preventDefault();
  const [down, across] = ARROWS[event.key];
  const start = event.target.closest("td");
  for (let step = 1; ; step++) {
    const cell = find("#matrix").rows[start.parentElement.rowIndex + step * down]?.cells[start.cellIndex + step * across];
    if (!cell || cell.firstElementChild) return cell?.firstElementChild.focus();
  }
});
