
// The reader's place, which is kept across a reload, and across leaving the page and coming Back.
const PLACE = `gym-core ${location.pathname}`;
const PANES = "pre, .turns, .table, details, .picture > svg";

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// These are the parts that a reader scrolls to, each under a name that holds as the page grows.
function landmarks() {
  return new Map([
    ...[...document.querySelectorAll("section")].map((each) => [each.id, each]),
    ...entries.filter((entry) => !entry.hidden).map((entry) => [`row ${entry.dataset.id}`, entry]),
    ...shownGroups.map((group, place) => [group.key, browser.querySelector(".groups").children[place]]),
  ]);
}

function paneState(pane) {
  const paused = pane.pauseAt && pane.animationsPaused() ? pane.getCurrentTime() : null;
  return [pane.scrollLeft, pane.scrollTop, pane.open, paused];
}

function savePlace() {
  const parts = [...landmarks()].filter(([, element]) => isOnScreen(element));
  const top = ([, element]) => element.getBoundingClientRect().top;
  const anchor = scrollY && parts.length && closest(parts, (part) => Math.abs(top(part)));
  const heading = table.querySelector("[aria-sort]"), reading = isOnScreen(browser.querySelector(".groups"));
  const place = {
    anchor: anchor && [anchor[0], top(anchor)],
    inputs: [...document.querySelectorAll("section [name]")].map(({ name, value }) => [name, value]),
    focus: document.activeElement.name,
    groups: reading ? shownGroups : null,
    sorted: heading && [heading.cellIndex, heading.ariaSort],
    all: listed === Infinity,
    rows: entries.filter((entry) => entry.rows[1]).map((entry) => [entry.dataset.id, isOnScreen(entry) ? entry.sample : null]),
    panes: parts.map(([name, element]) => [name, [...element.querySelectorAll(PANES)].map(paneState)]),
  };
  try {
    sessionStorage.setItem(PLACE, JSON.stringify(place));
    return true;
  } catch {
    return false; // the viewer allows no storage, or the open rollouts do not fit in it
  }
}

function savedPlace() {
  try {
    return performance.getEntriesByType("navigation")[0].type !== "navigate" && JSON.parse(sessionStorage.getItem(PLACE));
  } catch {
    return null;
  }
}

function onceLoaded(action) {
  addEventListener("load", () => setTimeout(action));
}

function restorePlace() {
  const place = savedPlace();
  if (!place) return;
  for (const [name, value] of place.inputs) {
    const [input] = document.getElementsByName(name);
    const lost = input?.options && ![...input.options].some((option) => option.value === value);
    if (lost) input.append(make("option", { value }, value));
    if (input) input.value = value;
  }
  filter(place.groups?.length ? place.groups : undefined);
  if (place.all) listed = Infinity;
  if (place.sorted) sortBy(table.tHead.rows[0].cells[place.sorted[0]], place.sorted[1]);
  list();
  const rows = new Map(place.rows);
  for (const entry of entries) {
    if (entry.rows[1]) toggleRow(entry);
    if (rows.has(entry.dataset.id)) toggleRow(entry, rows.get(entry.dataset.id) ?? undefined);
  }
  const parts = landmarks();
  for (const [name, states] of place.panes) {
    parts.get(name)?.querySelectorAll(PANES).forEach((pane, number) => {
      const [left, top, open, paused] = states[number] ?? [];
      if (open) pane.open = true;
      if (left || top) queueMicrotask(() => pane.scrollTo(left, top));
      if (typeof paused === "number") onceLoaded(() => pane.pauseAt?.(paused)); // its clock starts then
    });
  }
  if (place.focus) document.getElementsByName(place.focus)[0]?.focus({ preventScroll: true });
  const scroll = () => {
    const anchor = place.anchor && parts.get(place.anchor[0]);
    scrollTo(0, anchor ? scrollY + anchor.getBoundingClientRect().top - place.anchor[1] : 0);
  };
  scroll();
  onceLoaded(scroll); // after the browser's own try, and the images
}

addEventListener("pagehide", savePlace);
