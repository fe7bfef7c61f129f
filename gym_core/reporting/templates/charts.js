// Charts give their values on hover, and export them. Text enters the page only as text nodes.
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

function cellTip({ rows, at }, x, y) {
  const far = (place) => Math.hypot(at[place][0] - x, at[place][1] - y);
  const place = [...rows.keys()].reduce((best, each) => (far(each) < far(best) ? each : best));
  const [first, last, level, right, total, share] = rows[place];
  const steps = first === last ? `step ${first}` : `steps ${first}–${last}`;
  return [[place], `${steps}, level ${level}\n${right} of ${total} right (${percent(share)})`];
}

function lineTip({ head, rows, at, shares }, x) {
  const nearest = new Map(), far = (place) => Math.abs(at[place][0] - x);
  rows.forEach(([series], place) => {
    if (!nearest.has(series) || far(place) < far(nearest.get(series))) nearest.set(series, place);
  });
  const shown = shares ? percent : figures, places = [...nearest.values()];
  const lines = places.flatMap((place, number) => {
    const [series, across, value, low, high] = rows[place];
    const line = `${series}: ${shown(value)}${low === null ? "" : ` [${shown(low)}, ${shown(high)}]`}`;
    const same = number && rows[places[number - 1]][1] === across;
    return same ? [line] : [`${head[1]} ${across.toLocaleString("en")}`, line];
  });
  return [places, lines.join("\n")];
}

function enliven(figure) {
  const svg = figure.querySelector("svg"), title = svg.getAttribute("aria-label");
  const values = JSON.parse(figure.querySelector("script").textContent);
  const clear = () => figure.querySelectorAll(".tip, .spot").forEach((each) => each.remove());
  svg.onpointerleave = (event) => event.pointerType === "touch" || clear();
  svg.onpointermove = svg.onpointerdown = (event) => {
    const box = svg.getBoundingClientRect(), scale = box.width / svg.viewBox.baseVal.width;
    const x = (event.clientX - box.left) / scale, y = (event.clientY - box.top) / scale;
    const [places, text] = (values.cells ? cellTip : lineTip)(values, x, y);
    const tip = make("div", { className: "tip" }, text);
    tip.style[x * scale < box.width / 2 ? "right" : "left"] = "10%";
    clear();
    figure.append(tip, ...places.map((place) => {
      const spot = make("div", { className: "spot" });
      [spot.style.left, spot.style.top] = values.at[place].map((each) => `${each * scale}px`);
      return spot;
    }));
  };
  figure.append(make("div", { className: "exports" },
    button("CSV", () => downloadCsv(title, [values.head, ...values.rows])),
    button("SVG", () => download(`${title}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(svg))),
  ));
}

document.querySelectorAll("figure.plot").forEach(enliven);
