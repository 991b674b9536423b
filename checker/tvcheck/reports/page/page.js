// The matrix, the list of results and the keys. Text enters the page only as text nodes.
const PAGE = 100;
const FAILED = new Set(["fail", "crash", "timeout"]);
const find = (selector) => document.querySelector(selector);
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const number = (n) => n.toLocaleString("en");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const table = embedded("table");
const results = [];
for (let at = 0; at < table.rows.length; at += 6) {
  const { rows, texts } = table;
  const [id, op, type] = table.cases[rows[at]];
  results.push({
    id,
    op: texts[op],
    type: texts[type],
    mode: texts[rows[at + 1]],
    status: texts[rows[at + 2]],
    message: texts[rows[at + 3]],
    group: rows[at + 4] < 0 ? "" : String(rows[at + 4]),
    change: texts[rows[at + 5]],
  });
}
const failuresFirst = [true, false].flatMap((bad) => results.filter((r) => FAILED.has(r.status) === bad));

const form = find("#filters");
const selects = [...form.querySelectorAll("select")];
const causes = [...document.querySelectorAll(".cause")];
let matches = [];

function fillSelects() {
  for (const select of selects) {
    const values = [...new Set(results.map((result) => result[select.name]))].filter(Boolean);
    const label = (value) =>
      select.name === "group" ? `${+value + 1}: ${causes[value].querySelector("b").textContent}` : value;
    values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    for (const value of values) select.add(new Option(label(value), value));
    select.hidden = !values.length;
  }
}

function filter() {
  const words = form.elements.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
  matches = failuresFirst.filter((result) => {
    if (!chosen.every(([name, value]) => result[name] === value)) return false;
    if (words.length) result.text ??= `${result.id} ${result.message}`.toLowerCase();
    return words.every((word) => result.text.includes(word));
  });
  find("#list tbody").replaceChildren();
  showMore();
}

function showMore() {
  const body = find("#list tbody");
  for (const result of matches.slice(body.rows.length, body.rows.length + PAGE)) {
    const detail = [result.change, result.message].filter(Boolean).join("\n");
    const cells = [result.status, result.id, result.mode, detail].map((text) => make("td", {}, text));
    body.append(make("tr", { className: result.status }, ...cells));
  }
  find("#shown").textContent = `${number(body.rows.length)} shown of ${number(matches.length)}.`;
  find("#more").hidden = body.rows.length === matches.length;
}

function clear() {
  for (const field of [form.elements.text, ...selects]) field.value = "";
}

function list(choices) {
  clear();
  for (const [name, value] of Object.entries(choices)) form.elements[name].value = value;
  filter();
  find("#results").scrollIntoView();
  form.elements.text.focus({ preventScroll: true });
}

function drawMatrix() {
  const columns = [...table.types.map((type) => ["type", type]), ...table.modes.map((mode) => ["mode", mode])];
  const operators = new Map();
  for (const result of failuresFirst) {
    if (!operators.has(result.op)) operators.set(result.op, new Map());
    const cells = operators.get(result.op);
    for (const key of [result.type, result.mode]) {
      if (!cells.has(key)) cells.set(key, { pass: 0, fail: 0, unsupported: 0 });
      cells.get(key)[FAILED.has(result.status) ? "fail" : result.status]++;
    }
  }
  const edge = (at) => ({ className: at === 0 || at === table.types.length ? "first" : "" });
  const heads = columns.map(([, value], at) => make("th", edge(at), value));
  const rows = [...operators].map(([op, cells]) => {
    const row = columns.map(([name, value], at) =>
      make("td", edge(at), cells.has(value) ? matrixCell(cells.get(value), op, name, value) : ""));
    return make("tr", {}, make("th", { scope: "row" }, op), ...row);
  });
  find("#matrix").append(make("thead", {}, make("tr", {}, make("th", {}, "operator"), ...heads)), make("tbody", {}, ...rows));
}

function matrixCell({ pass, fail, unsupported }, op, name, value) {
  const total = number(pass + fail + unsupported);
  const className = fail ? "fail" : !pass ? "unsupported" : unsupported ? "pass partly" : "pass";
  const title = `${op}, ${value}: ${pass} pass, ${fail} fail, ${unsupported} unsupported`;
  const onclick = () => list({ op, [name]: value });
  return make("button", { type: "button", className, title, ariaLabel: title, onclick }, fail ? `${number(fail)}/${total}` : total);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

function stepCause(step) {
  const at = causes.findIndex((cause) => cause.contains(document.activeElement));
  causes[at < 0 ? 0 : at + step]?.querySelector("summary").focus();
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  const actions = {
    "/": () => form.elements.text.focus(),
    j: () => stepCause(1),
    k: () => stepCause(-1),
    t: switchTheme,
  };
  if (event.key === "Escape") {
    form.reset();
    event.target.blur();
  } else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey && actions[event.key]) {
    event.preventDefault();
    actions[event.key]();
  }
});
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => {
  clear();
  filter();
});
find("#more").onclick = showMore;
find("#theme").onclick = switchTheme;
for (const button of document.querySelectorAll("[data-filter]")) {
  button.onclick = () => list({ [button.dataset.filter]: button.dataset.value });
}
fillSelects();
drawMatrix();
filter();
