// Heat maps. Expected and actual share one scale, from blue for the least to yellow for the most.
const RAMP = [[38, 52, 120], [40, 130, 150], [110, 195, 110], [250, 230, 90]];
const NOT_FINITE = "#d946ef";
const RIGHT = "#8882";

function shade(share) {
  const place = Math.min(Math.max(share, 0), 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[low].map((part, at) => part + (RAMP[low + 1][at] - part) * (place - low))})`;
}

function drawPicture(figure, picture) {
  const [expected, actual] = [picture.expected, picture.actual].map((rows) => rows.map((row) => row.map(Number)));
  const [height, width] = [expected.length, expected[0].length];
  const finite = expected.flat().filter(Number.isFinite);
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  const errors = expected.map((row, y) => row.map((value, x) => picture.wrong[y][x] && Math.abs(actual[y][x] - value)));
  const worst = Math.max(...errors.flat().filter(Number.isFinite)) || 1;
  const value = (v) => (Number.isFinite(v) ? shade(most > least ? (v - least) / (most - least) : 0.5 + Math.sign(v - least)) : NOT_FINITE);
  const painters = {
    expected: (y, x) => value(expected[y][x]),
    actual: (y, x) => value(actual[y][x]),
    error: (y, x) => {
      if (!picture.wrong[y][x]) return RIGHT;
      return Number.isFinite(errors[y][x]) ? `hsl(2 78% ${72 - (26 * errors[y][x]) / worst}%)` : NOT_FINITE;
    },
  };
  const readout = make("output", {});

  function read(y, x) {
    let row = picture.corner[0] + y;
    const index = picture.shape.length ? [picture.corner[1] + x] : [];
    for (const length of picture.shape.slice(0, -1).reverse()) {
      index.unshift(row % length);
      row = Math.floor(row / length);
    }
    const [right, found] = [expected, actual].map((rows) => (Number.isInteger(rows[y][x]) ? rows[y][x] : +rows[y][x].toPrecision(9)));
    readout.textContent = `${picture.tensor}[${index.join(", ")}]: expected ${right}, got ${found}`;
  }

  const cell = Math.max(1, Math.min(22, Math.floor(182 / width), Math.floor(176 / height)));
  const maps = Object.entries(painters).map(([name, paint]) => {
    const canvas = make("canvas", { width: width * cell, height: height * cell, role: "img", ariaLabel: name });
    const context = canvas.getContext("2d");
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        context.fillStyle = paint(y, x);
        context.fillRect(x * cell, y * cell, cell, cell);
      }
    }
    const within = (offset, size, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / size) * count)));
    canvas.onpointermove = (event) =>
      read(within(event.offsetY, canvas.clientHeight, height), within(event.offsetX, canvas.clientWidth, width));
    return make("div", {}, name, canvas);
  });
  const first = picture.wrong.flat().indexOf(1);
  read(Math.floor(first / width), first % width);
  const whole = height * width === picture.shape.reduce((a, b) => a * b, 1);
  const special = [...expected.flat(), ...actual.flat()].every(Number.isFinite) ? "" : " Pink is NaN or infinite.";
  const caption = `${whole ? "" : "Part of "}${picture.tensor}[${picture.shape.join(", ")}] in ${picture.id}, ` +
    `data set "${picture.data}". The last axis runs across.${special}`;
  figure.append(make("div", { className: "maps" }, ...maps), make("figcaption", {}, readout, caption));
}

embedded("pictures").forEach((picture, at) => picture && drawPicture(causes[at].querySelector("figure"), picture));
