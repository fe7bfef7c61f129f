
// The browser of rollouts. A group is shown whole if any of its rollouts passes the filters.
const browser = document.getElementById("rollouts"), filters = browser.querySelector("form");
const { groups, pictures } = JSON.parse(browser.querySelector("script").textContent);
const AT_ONCE = 5;
let matching = [], passes = () => true;

function turnsOf({ turns }) {
  if (turns.length === 1 && !turns[0][1]) return make("pre", { className: "response" }, turns[0][2]);
  return make("div", { className: "turns" }, ...turns.flatMap(([number, seen, response], place) => {
    const skipped = place ? number - turns[place - 1][0] - 1 : 0;
    return [
      make("p", { className: "note" }, `${skipped ? `… ${skipped} more turns … ` : ""}turn ${number}`),
      seen && make("pre", { className: "prompt" }, seen),
      make("pre", { className: "response" }, response),
    ];
  }));
}

function groupOf(group, wanted = () => true) {
  const tested = ["held out", "benchmarks"].includes(group.source), { rollouts, size } = group;
  const title = [group.source, group.level === null || `level ${group.level}`, tested || `step ${rollouts[0].step}`,
    size === rollouts.length || `the first ${rollouts.length} of ${size} rollouts`];
  const columns = rollouts.map((rollout, place) => {
    const facts = [`reward ${figures(rollout.reward)}`, `${rollout.tokens} tokens`, rollout.cut_off && "cut off", tested && `step ${rollout.step}`];
    const drawn = pictures[`${group.number}.${place}`];
    return make("div", { className: `rollout${wanted(group, rollout) ? "" : " unmatched"}` },
      make("p", {}, make("b", { className: `status ${rollout.status}` }, rollout.status), ` · ${facts.filter(Boolean).join(" · ")}`),
      rollout.hint ? make("p", { className: "note hint" }, `Begun for the model with the hint: ${rollout.hint}`) : "",
      turnsOf(rollout),
      make("p", { className: "note message" }, [rollout.failures, rollout.message].filter(Boolean).join(": ")),
      drawn ? picture(drawn) : "");
  });
  return make("article", { className: "group" },
    make("p", {}, make("b", {}, group.id), ` · ${title.filter((each) => each !== true).join(" · ")}`),
    make("pre", { className: "prompt" }, group.prompt),
    make("div", { className: "side-by-side" }, ...columns));
}

function showMore() {
  const list = browser.querySelector(".groups"), shown = list.children.length;
  list.append(...matching.slice(shown, shown + AT_ONCE).map((group) => groupOf(group, passes)));
  browser.querySelector(".more").hidden = list.children.length >= matching.length;
}

function filter() {
  const chosen = Object.fromEntries(new FormData(filters)), text = chosen.text.toLowerCase();
  const is = (key, value) => !chosen[key] || chosen[key] === value;
  const within = (key, value) => [["least", 1], ["most", -1]].every(([end, sign]) =>
    !chosen[`${end} ${key}`] || (value !== null && sign * (value - chosen[`${end} ${key}`]) >= 0));
  const says = ({ failures, message, turns }) => !text
    || [failures, message, ...turns.map((turn) => turn[2])].some((each) => each.toLowerCase().includes(text));
  passes = (group, rollout) => is("source", group.source) && is("environment", group.id)
    && is("status", rollout.status) && within("level", group.level) && within("step", rollout.step)
    && within("reward", rollout.reward) && says(rollout);
  const counts = groups.map((group) => group.rollouts.filter((each) => passes(group, each)).length);
  matching = groups.filter((_, place) => counts[place]);
  const total = counts.reduce((sum, count) => sum + count, 0);
  browser.querySelector(".count").textContent = `Rollouts that match: ${figures(total)}. Groups: ${figures(matching.length)}.`;
  browser.querySelector(".groups").replaceChildren();
  showMore();
}

function browse(id) {
  filters.reset();
  filters.elements.environment.value = id;
  filter();
  browser.scrollIntoView();
}

function exportRollouts() {
  const head = "source environment level group step status reward tokens failures message prompt turn observation response";
  const rows = matching.flatMap((group) => group.rollouts.filter((each) => passes(group, each)).flatMap(
    ({ step, status, reward, tokens, failures, message, turns }) => turns.map((turn) =>
      [group.source, group.id, group.level, group.number, step, status, reward, tokens, failures, message, group.prompt, ...turn])));
  downloadCsv("rollouts", [head.split(" "), ...rows]);
}

groups.forEach((group, number) => (group.number = number));
for (const [key, values] of Object.entries({
  environment: groups.map((group) => group.id),
  status: groups.flatMap((group) => group.rollouts.map((each) => each.status)),
})) {
  filters.elements[key].append(...[...new Set(values)].sort().map((value) => make("option", { value }, value)));
}
filters.oninput = filter;
filters.onsubmit = (event) => event.preventDefault();
filters.querySelector("[type=reset]").onclick = () => (filters.reset(), filter());
filters.querySelector(".csv").onclick = exportRollouts;
browser.querySelector(".more").onclick = showMore;
filter();
