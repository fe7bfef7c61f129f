
// A plugin's picture. It joins the page, where it can be paused, only if it is made of plain shapes.
// Any other is shown as an image, inside which a browser runs no script and loads nothing.
const SHAPES = new Set("svg g rect circle ellipse line polyline polygon path text tspan".split(" "));
const ANIMATIONS = new Set(["animate", "animateTransform", "set"]);
const LOOKS = new Set(`x y x1 y1 x2 y2 cx cy r rx ry dx dy d points width height transform fill stroke
  opacity fill-opacity stroke-opacity stroke-width stroke-linecap stroke-linejoin stroke-dasharray
  font-family font-size font-weight text-anchor dominant-baseline visibility`.split(/\s+/));
const HARMLESS = new Set(`xmlns viewBox class data-steps attributeName type values from to keyTimes
  calcMode dur repeatCount`.split(/\s+/));

function isPlain(element) {
  const animates = ANIMATIONS.has(element.localName) && LOOKS.has(element.getAttribute("attributeName"));
  return element.namespaceURI === "http://www.w3.org/2000/svg"
    && (animates || SHAPES.has(element.localName))
    && [...element.attributes].every(({ name, value }) =>
      (LOOKS.has(name) || HARMLESS.has(name)) && !/url|\\/i.test(value))
    && [...element.children].every(isPlain);
}

function player(svg) {
  const moments = (svg.dataset.steps ?? "").split(" ").filter(Boolean).map(Number);
  const label = make("span", { className: "note" }), started = moments.length > 0;
  const period = parseFloat(svg.querySelector("[dur]").getAttribute("dur")) || Infinity;
  const toggle = button("Pause", () => play(svg.animationsPaused()));
  const now = () => Math.max(0, moments.findLastIndex((each) => each <= svg.getCurrentTime() % period + 0.001));
  function play(wanted) {
    svg[wanted ? "unpauseAnimations" : "pauseAnimations"]();
    toggle.textContent = wanted ? "Pause" : "Play";
    label.textContent = "";
    if (started && !wanted) show(now());
  }
  function show(step) {
    svg.setCurrentTime(moments[step]);
    label.textContent = `step ${step} of ${moments.length - 1}`;
  }
  function move(by) {
    play(false);
    show(Math.min(Math.max(now() + by, 0), moments.length - 1));
  }
  svg.pauseAt = (time) => (svg.setCurrentTime(time), play(false));
  if (matchMedia("(prefers-reduced-motion)").matches) queueMicrotask(() => play(false));
  const steps = started ? [button("Back", () => move(-1)), button("Step", () => move(1)), label] : [];
  return make("p", { className: "controls" }, toggle, ...steps);
}

function picture({ svg, why_none }) {
  if (why_none) return make("p", { className: "note" }, `No picture: ${why_none}`);
  const frame = make("div", { className: "picture" });
  // The HTML parser is silent about faults, and a template's content is inert.
  const root = !/<[!?]/.test(svg) && make("template", { innerHTML: svg }).content.firstElementChild;
  if (root && root.localName === "svg" && isPlain(root) && root.querySelector("[dur]")) {
    const own = document.importNode(root, true);
    frame.append(own, player(own));
  } else {
    const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
    frame.append(make("img", { src, alt: "the problem and this answer" }));
  }
  return frame;
}
