
const plot = { width: 640, height: 230, left: 34, right: 622, top: 42, bottom: 204 };

// ticks returns round values from 0, about the given number of them, up to the limit.
function ticks(limit, wanted, strides) {
  const stride = strides.find((s) => limit / s <= wanted) ?? 10 ** Math.ceil(Math.log10(limit / wanted));
  return Array.from({ length: Math.floor(limit / stride) + 1 }, (_, i) => i * stride);
}

// marker draws a moment, with its label on the given line above the plot.
function marker(x, line, kind, label) {
  const y = 13 + 16 * line;
  const flipped = x > plot.width * 0.6;
  return svg("g", { class: `marker ${kind}` },
    svg("line", { x1: x, x2: x, y1: y - 9, y2: plot.bottom }),
    svg("text", { x: x + (flipped ? -6 : 6), y, "text-anchor": flipped ? "end" : "start" }, label));
}

function truthLabel(wait) {
  const state = wait.truth === "progressing" ? "actually settled" : `actually ${wait.truth}`;
  return `${state} at ${formatSeconds(wait.truthSeconds)}`;
}

function rolloutChart(rollout, wait) {
  const samples = rollout.samples;
  const series = ["ready", "total", "updated", "desired"];
  const end = Math.max(1, wait.seconds, wait.truthSeconds ?? 0, samples.at(-1).seconds) * 1.06;
  const most = samples.reduce((highest, s) => Math.max(highest, s.total, s.desired), 1);
  const x = (seconds) => plot.left + (Math.max(0, seconds) / end) * (plot.right - plot.left);
  const y = (pods) => plot.bottom - (pods / most) * (plot.bottom - plot.top);
  const steps = (name) => `M${x(samples[0].seconds)},${y(samples[0][name])}${samples.map((s) => `H${x(s.seconds)}V${y(s[name])}`).join("")}H${plot.right}`;
  const legend = series.map((name) => html("span", { class: `key ${name}` }, name));

  const readOut = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const seconds = (((event.clientX - box.left) / box.width) * plot.width - plot.left) / (plot.right - plot.left) * end;
    const sample = samples.findLast((s) => s.seconds <= seconds) ?? samples[0];
    series.forEach((name, i) => { legend[i].textContent = `${sample[name]} ${name}`; });
  };
  const clear = () => series.forEach((name, i) => { legend[i].textContent = name; });

  return html("figure", {},
    html("figcaption", {}, html("code", {}, rollout.object), html("span", {}, legend)),
    svg("svg", { viewBox: `0 0 ${plot.width} ${plot.height}`, role: "img", "aria-label": `Pods of ${rollout.object} over virtual time`, onpointermove: readOut, onpointerleave: clear },
      ticks(most, 5, [1, 2, 5, 10, 20, 50, 100, 200, 500]).map((pods) => [
        svg("line", { class: "grid", x1: plot.left, x2: plot.right, y1: y(pods), y2: y(pods) }),
        svg("text", { x: plot.left - 8, y: y(pods) + 4, "text-anchor": "end" }, pods)]),
      ticks(end, 8, [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600]).map((seconds) =>
        svg("text", { x: x(seconds), y: plot.bottom + 18, "text-anchor": "middle" }, formatSeconds(seconds))),
      svg("path", { class: "area", d: `${steps("ready")}V${plot.bottom}H${x(samples[0].seconds)}Z` }),
      series.map((name) => svg("path", { class: `series ${name}`, d: steps(name) })),
      wait.truthSeconds !== undefined && marker(x(wait.truthSeconds), 0, wait.truth === "failed" ? "truth failed" : "truth", truthLabel(wait)),
      wait.truthSeconds === undefined && marker(x(wait.seconds), 0, "unsettled", `still ${wait.truth}`),
      marker(x(wait.seconds), 1, wait.grade === "right" ? "said" : "said wrongly", `waiter reported ${wait.verdict} at ${formatSeconds(wait.seconds)}`)));
}
