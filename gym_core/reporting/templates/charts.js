// Charts give their values beneath them on hover, and export them. Text enters the page only as text nodes.
"use strict";

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function button(text, onclick) {
  return make("button", { type: "button", onclick }, text);
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name.replace(/[^\w.]+/g, "-").toLowerCase() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A spreadsheet runs a cell that starts like a formula. Set for another separator, it splits
// inside our quotes, so whatever could start a cell there gets the apostrophe too.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = value.replace(/(^|[;\t\n])(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${inert.replace(/^(?=\s+[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

function downloadCsv(name, rows) {
  const text = rows.map((row) => row.map(cell).join(",") + "\r\n").join("");
  download(`${name}.csv`, "text/csv", "\ufeff" + text); // the mark tells Excel that it is UTF-8
}

function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

function figures(number) {
  return number.toLocaleString("en", { maximumSignificantDigits: Math.abs(number) < 1 ? 3 : 7 });
}

function amount(number) {
  return number < 1e9 ? figures(number) : number.toExponential(2).replace("e+", "e");
}

function closest(items, distance) {
  return items.reduce((best, each) => (distance(each) < distance(best) ? each : best));
}

function readCell({ rows, at }, x, y) {
  const place = closest([...rows.keys()], (each) => Math.hypot(at[each][0] - x, at[each][1] - y));
  const [first, last, level, right, total, share] = rows[place];
  const steps = first === last ? `step ${first}` : `steps ${first}–${last}`;
  return { spots: [at[place]], texts: [], heading: `${steps}, level ${level}: ${right} of ${total} right (${percent(share)})` };
}

// Every line is read at one x, as it is drawn there. One that does not reach so far has no value.
function readLines({ head, rows, at, shares, marks }, names, x) {
  const [mark] = marks.find(([across]) => Math.abs(across - x) < 8) ?? [x];
  const place = closest([...rows.keys()], (each) => Math.abs(at[each][0] - mark));
  const wanted = rows[place][1], shown = shares ? percent : figures, spots = [];
  const texts = names.map((name) => {
    const own = [...rows.keys()].filter((each) => rows[each][0] === name);
    const left = own.findLast((each) => rows[each][1] <= wanted), right = own.find((each) => rows[each][1] >= wanted);
    if (left === undefined || right === undefined) return "–";
    const part = (wanted - rows[left][1]) / (rows[right][1] - rows[left][1]) || 0;
    const between = (table, column) => table[left][column] + part * (table[right][column] - table[left][column]);
    spots.push([at[place][0], between(at, 1)]);
    const [value, low, high] = [2, 3, 4].map((column) => shown(between(rows, column)));
    return rows[left][3] === null || rows[right][3] === null ? value : `${value} [${low}, ${high}]`;
  });
  return { spots, texts, heading: `${head[1]} ${amount(wanted)}` };
}

// The page's legend is text, which wraps on a phone. It takes the place of the drawing's own.
function legendOf(svg, names) {
  const lines = [...svg.querySelectorAll("g[data-series]")].filter((line) => line.querySelector("polyline").points.length);
  const single = (chosen) => svg.querySelectorAll("[data-series]").forEach((each) => {
    each.classList.toggle("chosen", each.dataset.series === chosen);
    each.classList.toggle("faded", chosen !== undefined && each.dataset.series !== chosen);
  });
  return make("ul", { className: "series" }, ...names.map((name, place) => {
    const line = lines[place], swatch = make("i");
    swatch.style.borderTop = `2px ${line.hasAttribute("stroke-dasharray") ? "dashed" : "solid"} ${line.getAttribute("stroke")}`;
    const events = { onpointerenter: () => single(line.dataset.series), onpointerleave: (event) => event.pointerType === "touch" || single() };
    return make("li", events, swatch, make("span", {}, name), make("output"));
  }));
}

function enliven(figure) {
  const svg = figure.querySelector("svg"), title = svg.getAttribute("aria-label"), whole = svg.cloneNode(true);
  const values = JSON.parse(figure.querySelector("script").textContent), tip = make("span", { className: "tip" });
  const names = values.cells ? [] : [...new Set(values.rows.map(([name]) => name))];
  figure.append(make("div", { className: "exports" }, tip,
    button("CSV", () => downloadCsv(title, [values.head, ...values.rows])),
    button("SVG", () => download(`${title}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(whole))),
  ));
  if (svg.querySelector(".legend")) {
    svg.querySelectorAll(".legend").forEach((each) => each.remove());
    svg.viewBox.baseVal.height = svg.height.baseVal.value = values.height;
    figure.append(legendOf(svg, names));
  }
  const outputs = figure.querySelectorAll("output");
  function show({ spots, texts, heading }, scale) {
    figure.querySelectorAll(".spot").forEach((each) => each.remove());
    figure.append(...spots.map((place) => {
      const spot = make("div", { className: "spot" });
      [spot.style.left, spot.style.top] = place.map((each) => `${each * scale}px`);
      return spot;
    }));
    outputs.forEach((output, place) => (output.textContent = texts[place] ?? ""));
    tip.textContent = outputs.length ? heading : [heading, ...texts].join(": ");
  }
  svg.onpointerleave = (event) => event.pointerType === "touch" || show({ spots: [], texts: [], heading: "" });
  svg.onpointermove = svg.onpointerdown = (event) => {
    const box = svg.getBoundingClientRect(), scale = box.width / svg.viewBox.baseVal.width;
    const x = (event.clientX - box.left) / scale, y = (event.clientY - box.top) / scale;
    show(values.cells ? readCell(values, x, y) : readLines(values, names, x), scale);
  };
}

document.querySelectorAll("figure.plot").forEach(enliven);
