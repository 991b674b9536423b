// The list of results, and the form that filters it.
const PAGE = 100;
// A message with more lines or characters than these starts folded.
const MOST_LINES = 6;
const MOST_CHARACTERS = 600;
const HAS_COMMAND = new Set([...FAULTS, "known", "difference"]);
const form = find("#filters");
const search = form.elements.text;
const selects = [...form.querySelectorAll("select")];
let matches = [];
let searchable;

function fillSelects() {
  const labels = {
    status: (key) => table.standings.find((standing) => standing.key === key).label,
    cause: (at) => `${at}: ${causes[at - 1].querySelector(".ops").textContent}`,
  };
  for (const select of selects) {
    const [name, found] = [select.name, new Set()];
    for (const result of results) found.add(result[name]);
    const values = [...found].filter(Boolean);
    if (name !== "status") values.sort(new Intl.Collator("en", { numeric: true }).compare);
    for (const value of values) select.add(new Option(labels[name]?.(value) ?? value, value));
  }
}

function filtersInForm() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

function putInForm(filters) {
  search.value = filters.get("text") ?? "";
  for (const select of selects) {
    const value = filters.get(select.name) ?? "";
    // A link into an earlier report may name what this one lacks. It must then list nothing.
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
    select.hidden = select.length === 1;
  }
}

function holdsWord(word) {
  searchable ??= [cases.map((entry) => entry.id), table.texts].map((texts) => texts.map((text) => text.toLowerCase()));
  const [inId, inLine] = searchable.map((texts) => texts.map((text) => text.includes(word)));
  return (result) => inId[result.entry.at] || result.lines.some((line) => inLine[line]);
}

function filterList() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = selects.filter((select) => select.value).map(({ name, value }) => (result) => result[name] === value);
  matches = [...chosen, ...words.map(holdsWord)].reduce((left, test) => left.filter(test), results);
  find("#list tbody").replaceChildren();
  showMore();
}

function showMore() {
  const body = find("#list tbody");
  const added = matches.slice(body.rows.length, body.rows.length + PAGE).map(listRow);
  body.append(...added);
  find("#shown").textContent = `${number(body.rows.length)} shown of ${number(matches.length)}.`;
  find("#more").hidden = body.rows.length === matches.length;
  return added;
}

function listRow({ entry, standing, mode, lines, cause, change }) {
  const status = make("td", {}, make("b", {}, symbolOf(standing), standing.label));
  if (change) status.append(changeMark(change));
  const detail = make("td", {}, message(lines.map((line) => table.texts[line])));
  if (HAS_COMMAND.has(standing.key)) {
    const copy = make("button", { type: "button", className: "copy" }, "Copy rerun command");
    copy.dataset.command = table.commands[mode] + (table.quoted[entry.at] ?? entry.id);
    detail.append(make("div", { className: "actions" }, cause && placeLink(`cause-${cause}`, `Cause ${cause}`), copy));
  }
  return make("tr", { className: standing.key }, status, make("td", {}, entry.id), make("td", {}, mode), detail);
}

function changeMark(change) {
  return make("span", { className: change === NEW ? "mark new" : "mark" }, change);
}

function message(lines) {
  const whole = make("div", { className: "lines" }, lines.join("\n"));
  if (lines.length <= MOST_LINES && whole.textContent.length <= MOST_CHARACTERS) return whole;
  const start = make("span", { className: "lines" }, lines.slice(0, 3).join("\n").slice(0, MOST_CHARACTERS / 2), " …\n");
  return make("details", { className: "long" }, make("summary", {}, start, make("u", {}, "The whole message")), whole);
}

find("#more").onclick = () => {
  // The button moves down or vanishes, so the keyboard goes on from the first new row.
  const [first] = showMore();
  first.tabIndex = -1;
  first.focus({ preventScroll: true });
};
