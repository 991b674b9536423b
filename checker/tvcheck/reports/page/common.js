// What the other scripts share. Text enters the page only as text nodes.
const find = (selector) => document.querySelector(selector);
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const number = new Intl.NumberFormat("en").format;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const symbolOf = (standing) => make("span", { className: "symbol", ariaHidden: "true" }, standing.symbol);
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const isPlainKey = (event) => !event.ctrlKey && !event.metaKey && !event.altKey;
const causes = [...document.querySelectorAll(".cause")];

const NEW = "newly failing";
const FAULTS = new Set(["fail", "crash", "timeout"]);
const table = embedded("table");
const cases = table.cases.map(([id, op, type], at) => ({ id, op: table.texts[op], type: table.texts[type], at }));

// The results with the worst standing first, and within a standing the new failures.
const results = (() => {
  const { rows, texts, standings } = table;
  const sorted = standings.flatMap(() => [[], []]);
  for (let at = 0; at < rows.length; at += 6) {
    const [entry, standing, change] = [cases[rows[at]], standings[rows[at + 2]], texts[rows[at + 5]]];
    sorted[2 * rows[at + 2] + (change !== NEW)].push({
      entry,
      standing,
      status: standing.key,
      op: entry.op,
      type: entry.type,
      mode: texts[rows[at + 1]],
      lines: table.messages[rows[at + 3]],
      cause: rows[at + 4] ? String(rows[at + 4]) : "",
      change,
    });
  }
  return sorted.flat();
})();
