
// A page of a run that is not over reloads itself. A running run renews its page at least every
// 30 seconds, so one that has not for much longer is dead, whatever the page last said.
const banner = document.getElementById("status"), follow = banner.querySelector("input");
const writtenAt = Date.parse(banner.querySelector("#written time").dateTime);
const SILENT = 150_000, GIVE_UP = 86_400_000, IDLE = 3000;
const openedAt = Date.now(), loadTime = performance.now();
let touchedAt = 0;

function ago(time) {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

function showTimes() {
  if (getSelection().containsNode(banner, true)) return;
  banner.querySelectorAll("time").forEach((each) => {
    const time = new Date(each.dateTime), today = time.toDateString() === new Date().toDateString();
    each.textContent = `${today ? time.toLocaleTimeString() : time.toLocaleString()} (${ago(time)})`;
  });
}

function reloadIfDue() {
  const now = Date.now(), pause = Math.max(banner.dataset.status === "running" ? 5000 : 30_000, 20 * loadTime);
  const busy = now - touchedAt < IDLE || !getSelection().isCollapsed || document.activeElement.matches("select:hover");
  const wanted = banner.dataset.status !== "finished" && follow?.checked !== false && openedAt - writtenAt < GIVE_UP;
  if (wanted && now - openedAt >= pause && !busy && !document.hidden && savePlace()) {
    clearInterval(ticking);
    location.reload();
  }
}

// Only a page that was old when it was opened proves a death: the reader may have paused this one.
function doubtIfOld() {
  if (banner.dataset.status !== "running" || Date.now() - writtenAt <= SILENT) return;
  const dead = openedAt - writtenAt > SILENT;
  const [title, text] = dead ? ["No sign of life.", " The run was killed, or this is a copy of its page."]
    : ["Out of date.", " Reload the page to see how the run stands."];
  Object.assign(banner, { className: "warning" }).dataset.status = dead ? "silent" : "old";
  banner.querySelector(".state").replaceChildren(make("b", {}, title), text);
}

if (follow) follow.parentNode.hidden = false;
for (const kind of ["pointerdown", "pointermove", "keydown", "wheel", "touchmove"]) {
  addEventListener(kind, () => (touchedAt = Date.now()), { passive: true });
}
const ticking = setInterval(() => (doubtIfOld(), showTimes(), reloadIfDue()), 1000);
doubtIfOld();
showTimes();
restorePlace();
