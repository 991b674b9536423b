// Heat maps. Expected and actual share one scale, from dark blue for the least to yellow for the most.
const RAMP = [[38, 52, 120], [40, 130, 150], [110, 195, 110], [250, 230, 90]];
const NOT_FINITE = "#f0abfc";
const NUMBERS = { inf: Infinity, "-inf": -Infinity, true: 1, false: 0 };
// Values that no shade can show get a letter or a sign.
const GLYPHS = { nan: "N", inf: "∞", "-inf": "∞", "-0.0": "−" };
const MEANINGS = { N: "NaN", "∞": "infinite", "−": "-0", "#": "bits set above the type's" };
// Room for the axes' names and indices, in pixels.
const [LEFT, TOP] = [13, 30];

const valueOf = (text) => (text.startsWith("0x") ? NaN : (NUMBERS[text] ?? Number(text)));
const glyphOf = (text) => (text.startsWith("0x") ? "#" : GLYPHS[text]);

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function shade(share) {
  const place = Math.min(Math.max(share, 0), 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[low].map((part, at) => part + (RAMP[low + 1][at] - part) * (place - low))})`;
}

function rangeOf(cells) {
  const finite = cells.map(([, right]) => valueOf(right)).filter(Number.isFinite);
  return [Math.min(...finite), Math.max(...finite)];
}

// Each painter gives a cell's fill, its glyph, and whether that lies on a dark ground.
function painters(cells) {
  const [least, most] = rangeOf(cells);
  const errorOf = ([, right, found]) => Math.abs(valueOf(found) - valueOf(right));
  const worst = Math.max(0, ...cells.filter(([mark]) => mark === "wrong").map(errorOf).filter(Number.isFinite));
  const value = (text) => {
    const above = valueOf(text) - least;
    const share = most > least ? above / (most - least) : 0.5 + (Math.sign(above) || 0);
    return Number.isFinite(valueOf(text)) ? [shade(share), glyphOf(text), share < 0.5] : [NOT_FINITE, glyphOf(text)];
  };
  const error = (cell) => [`hsl(2 85% ${76 - 20 * (errorOf(cell) <= worst ? errorOf(cell) / worst || 0 : 1)}%)`, "✕"];
  return {
    expected: ([, right]) => value(right),
    actual: ([, , found]) => value(found),
    error: (cell) => (cell[0] === "wrong" ? error(cell) : ["#8883"]),
  };
}

// The first and the last index, and between them as many round ones as fit.
function ticks(first, count, least) {
  const step = [1, 2, 4, 8, 16].find((each) => each >= least) ?? count;
  const isRound = (at) => (first + at) % step === 0 && at >= least && count - 1 - at >= least;
  return [...Array(count).keys()].filter((at) => at === 0 || (at === count - 1 && at >= least) || isRound(at));
}

function drawMap(picture, name, paint, side) {
  const { cells, corner } = picture;
  const [across, down] = [picture.axes.at(-1), picture.axes.at(-2)];
  const [height, width] = [cells.length, cells[0].length];
  const textWidth = (axis, count) => 6 * String(corner[axis.axis] + count - 1).length + 6;
  const left = down ? LEFT + textWidth(down, height) : 8;
  const middle = (at) => (at + 0.5) * side;
  const grid = shape("g", { transform: `translate(${left} ${across ? TOP : 2})` });
  cells.forEach((row, y) => row.forEach((cell, x) => {
    const [fill, glyph, isDark] = cell[0] === "padding" ? ["transparent"] : paint(cell);
    grid.append(shape("rect", { x: x * side, y: y * side, width: side, height: side, fill, class: cell[0], "data-at": [y, x] }));
    const look = { "font-size": Math.min(side, 13), fill: isDark ? "#fff" : "#1b2230" };
    if (glyph) grid.append(shape("text", { x: middle(x), y: middle(y), ...look }, glyph));
  }));
  const label = (attributes, text) => grid.append(shape("text", { class: "axis", ...attributes }, text));
  if (across) {
    label({ x: -2, y: -21, class: "axis start" }, `${across.name} →`);
    for (const x of ticks(corner[across.axis], width, (textWidth(across, width) + 2) / side)) label({ x: middle(x), y: -7 }, corner[across.axis] + x);
  }
  if (down) {
    label({ transform: `translate(${6 - left} 0) rotate(90)`, class: "axis start" }, `${down.name} →`);
    for (const y of ticks(corner[down.axis], height, 11 / side)) label({ x: -3, y: middle(y), class: "axis end" }, corner[down.axis] + y);
  }
  grid.append(shape("rect", { class: "cursor", width: side, height: side }));
  const room = (axis) => (axis ? 6.5 * axis.name.length + 16 : 0);
  const size = [left + Math.max(width * side + 8, room(across)), (across ? TOP : 2) + Math.max(height * side + 2, room(down))];
  const svg = shape("svg", { role: "img", "aria-label": name, width: size[0], viewBox: `0 0 ${size.join(" ")}` }, grid);
  return make("div", {}, name, svg);
}

function drawPicture(figure, picture) {
  const { cells, corner, axes } = picture;
  const [height, width] = [cells.length, cells[0].length];
  const side = Math.max(7, Math.min(20, Math.floor(176 / width), Math.floor(176 / height)));
  const elements = cells.flat().filter(([mark]) => mark !== "padding");
  const drawn = Object.entries(painters(elements)).map(([name, paint]) => drawMap(picture, name, paint, side));
  const ariaLabel = `Heat maps of ${picture.view}. The arrow keys read the elements.`;
  const maps = make("div", { className: "maps", tabIndex: 0, role: "group", ariaLabel }, ...drawn);
  const readout = make("output", {});
  let place;

  function read(y, x) {
    if (!cells[y]?.[x]) return;
    place = [y, x];
    const [index, [mark, right, found]] = [[...corner], cells[y][x]];
    axes.forEach(({ axis }, at) => (index[axis] += place.at(at - axes.length)));
    const values = mark === "padding" ? mark : `expected ${right}, got ${found} (${mark})`;
    readout.textContent = `${picture.tensor}[${index.join(", ")}]: ${values}`;
    for (const cursor of maps.querySelectorAll(".cursor")) cursor.setAttribute("transform", `translate(${x * side} ${y * side})`);
  }

  maps.onpointerover = ({ target }) => target.dataset.at && read(...target.dataset.at.split(",").map(Number));
  maps.onkeydown = (event) => {
    if (!ARROWS[event.key] || !isPlainKey(event)) return;
    event.preventDefault();
    read(...place.map((at, axis) => at + ARROWS[event.key][axis]));
  };
  const first = cells.flat().findIndex(([mark]) => mark === "wrong");
  read(Math.floor(first / width), first % width);
  const glyphs = new Set(elements.flatMap(([, ...texts]) => texts.map(glyphOf)).filter(Boolean));
  const key = ["✕ is wrong", ...[...glyphs].map((glyph) => `${glyph} is ${MEANINGS[glyph]}`)];
  const [least, most] = rangeOf(elements).map((end) => (Number.isSafeInteger(end) ? end : +end.toPrecision(3)));
  if (least < most) key.push(`dark blue is ${least} or less, yellow ${most} or more`);
  if (elements.length < height * width) key.push("blanks are padding");
  const caption = [make("code", {}, picture.view), `. ${picture.caption} ${key.join("; ")}.`];
  figure.append(maps, make("figcaption", {}, readout, ...caption, make("small", {}, `From ${picture.source}`)));
}

// A cause is drawn when it is first opened, since a run may have hundreds.
function drawPictures() {
  embedded("pictures").forEach((picture, at) => {
    const figure = causes[at].querySelector("figure");
    causes[at].ontoggle = () => picture && causes[at].open && !figure.hasChildNodes() && drawPicture(figure, picture);
    causes[at].ontoggle();
  });
}
