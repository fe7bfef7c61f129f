
// The browser of rollouts. A group is shown whole if any of its rollouts passes the filters.
const browser = document.getElementById("rollouts"), filters = browser.querySelector("form");
const { groups, pictures } = JSON.parse(browser.querySelector("script").textContent);
const AT_ONCE = 5;
const FEATURES = {
  "a hint": (rollout) => rollout.hint,
  "a tool call": (rollout) => rollout.turns.some((turn) => turn[4]),
  "a cut-off": (rollout) => rollout.cut_off,
  "a picture": (rollout) => rollout.picture?.svg,
};
const illustrated = new Set();
let matching = [], shownGroups = [], passes = () => true;

function speaker(text) {
  return make("p", { className: "speaker" }, text);
}

function responseOf(text, hint) {
  if (!hint) return [make("pre", { className: "response" }, text)];
  const marked = text.startsWith(hint), given = make("mark", {}, hint);
  return [
    make("p", { className: "speaker hint" }, ...(marked ? ["The marked start is a hint, which the model was given."] : ["It began with the hint: ", given])),
    make("pre", { className: "response" }, ...(marked ? [given, text.slice(hint.length)] : [text])),
  ];
}

function callsOf(response, before, calls) {
  return [
    ...(before ? responseOf(before) : []),
    ...calls.map(([name, given]) => make("pre", { className: "call" }, make("b", {}, name), given && `\n${given}`)),
    make("details", {}, make("summary", {}, "as the model wrote it"), ...responseOf(response)),
  ];
}

function turnsOf({ turns, hint, output }) {
  const [[, opening, only, , called]] = turns;
  if (turns.length === 1 && !opening && !called && output === undefined) return responseOf(only, hint);
  const played = turns.map(([number, seen, response, before, calls], place) => {
    const skipped = place ? number - turns[place - 1][0] - 1 : 0, answers = !skipped && turns[place - 1]?.[4];
    return make("div", { className: "turn" },
      skipped ? speaker(`… ${skipped} more turns …`) : "",
      ...(seen ? [speaker(answers ? "the call's result" : "the model sees"), make("pre", { className: "prompt" }, seen)] : []),
      speaker(`turn ${number}: the model ${calls ? "calls" : "replies"}`),
      ...(calls ? callsOf(response, before, calls) : responseOf(response)));
  });
  const printed = output === undefined ? [] : [speaker("the program's output, which is graded"), make("pre", { className: "response output" }, output)];
  return [make("div", { className: "turns" }, ...played), ...printed];
}

function rolloutOf(group, rollout, tested) {
  const { status, reward, rewards, reasons = [], tokens, failures, message } = rollout;
  const parts = rewards ? ` (${rewards.map(([id, value]) => `${id} ${figures(value)}`).join(", ")})` : "";
  const facts = [`reward ${figures(reward)}${parts}`, `${tokens} tokens`, rollout.cut_off && "cut off", tested && `step ${rollout.step}`];
  const drawn = rollout.picture ?? (illustrated.has(group.id) && { why_none: "the page holds only some" });
  return make("div", { className: "rollout" },
    make("p", {}, make("b", { className: `status ${status}` }, status), ` · ${facts.filter(Boolean).join(" · ")}`),
    ...turnsOf(rollout),
    make("p", { className: "note message" }, [failures, message].filter(Boolean).join(": ")),
    ...reasons.map(([id, reason]) => make("p", { className: "note reason" }, `The reward's ${id}: ${reason}`)),
    drawn ? picture(drawn) : "");
}

function groupOf(group, wanted = () => true) {
  const tested = ["held out", "benchmarks"].includes(group.source), { rollouts, size } = group;
  const title = [group.source, group.level === null || `level ${group.level}`, tested || `step ${rollouts[0].step}`,
    size === rollouts.length || `the first ${rollouts.length} of ${size} rollouts`];
  const columns = rollouts.map((rollout) => rolloutOf(group, rollout, tested));
  columns.forEach((column, place) => column.classList.toggle("unmatched", !wanted(group, rollouts[place])));
  const episodes = rollouts.some(({ turns }) => turns.length > 1);
  return make("article", { className: "group" },
    make("p", {}, make("b", {}, group.id), ` · ${title.filter((each) => each !== true).join(" · ")}`),
    make("pre", { className: "prompt" }, group.prompt),
    make("div", { className: `side-by-side${episodes ? " episodes" : ""}` }, ...columns));
}

function unshown() {
  const keys = new Set(shownGroups.map((group) => group.key));
  return matching.slice(matching.findLastIndex((group) => keys.has(group.key)) + 1);
}

function showGroups(added) {
  shownGroups.push(...added);
  browser.querySelector(".groups").append(...added.map((group) => groupOf(group, passes)));
  browser.querySelector(".more").hidden = !unshown().length;
}

// `first` is the groups that the reader had open before a reload. The new page may lack them.
function filter(first) {
  const chosen = Object.fromEntries(new FormData(filters)), text = chosen.text.toLowerCase();
  const is = (key, value) => !chosen[key] || chosen[key] === value;
  const within = (key, value) => [["least", 1], ["most", -1]].every(([end, sign]) =>
    !chosen[`${end} ${key}`] || (value !== null && sign * (value - chosen[`${end} ${key}`]) >= 0));
  const says = ({ failures, message, turns, output = "", reasons = [] }) => !text
    || [failures, message, output, ...reasons.map(([, why]) => why), ...turns.map((turn) => turn[2])].some((each) => each.toLowerCase().includes(text));
  passes = (group, rollout) => is("source", group.source) && is("environment", group.id)
    && is("status", rollout.status) && within("level", group.level) && within("step", rollout.step)
    && within("reward", rollout.reward) && (!chosen.with || FEATURES[chosen.with](rollout)) && says(rollout);
  const counts = groups.map((group) => group.rollouts.filter((each) => passes(group, each)).length);
  matching = groups.filter((_, place) => counts[place]);
  const total = counts.reduce((sum, count) => sum + count, 0);
  browser.querySelector(".count").textContent = `Rollouts that match: ${figures(total)}. Groups: ${figures(matching.length)}.`;
  browser.querySelector(".groups").replaceChildren();
  shownGroups = [];
  showGroups(first ?? matching.slice(0, AT_ONCE));
  browser.querySelector(".latest").hidden = shownGroups.every((group, place) => group.key === matching[place]?.key);
}

function browse(id) {
  filters.reset();
  filters.elements.environment.value = id;
  filter();
  browser.scrollIntoView();
}

function exportRollouts() {
  const head = "source environment level group step status reward tokens failures message prompt turn observation response hint output";
  const rows = matching.flatMap((group) => group.rollouts.filter((each) => passes(group, each)).flatMap(
    ({ step, status, reward, tokens, failures, message, turns, hint, output }) => turns.map((turn) =>
      [group.source, group.id, group.level, group.number, step, status, reward, tokens, failures, message, group.prompt, ...turn.slice(0, 3), hint, output])));
  downloadCsv("rollouts", [head.split(" "), ...rows]);
}

groups.forEach((group, number) => {
  group.number = number;
  group.rollouts.forEach((rollout, place) => (rollout.picture = pictures[`${number}.${place}`]));
  if (group.rollouts.some(FEATURES["a picture"])) illustrated.add(group.id);
});
for (const [key, values] of Object.entries({
  environment: groups.map((group) => group.id),
  status: groups.flatMap((group) => group.rollouts.map((each) => each.status)),
  with: Object.keys(FEATURES).filter((name) => groups.some((group) => group.rollouts.some(FEATURES[name]))),
})) {
  filters.elements[key].append(...[...new Set(values)].sort().map((value) => make("option", { value }, value)));
}
filters.elements.with.parentNode.hidden = filters.elements.with.length === 1;
filters.oninput = browser.querySelector(".latest").onclick = () => filter();
filters.onsubmit = (event) => event.preventDefault();
filters.querySelector("[type=reset]").onclick = () => (filters.reset(), filter());
filters.querySelector(".csv").onclick = exportRollouts;
browser.querySelector(".more").onclick = () => showGroups(unshown().slice(0, AT_ONCE));
filter();
