// Learning curves. A line is {name, colour, points}, and a point is [iteration, value].

function chart(title, width, lines, hasKeys = true) {
  const points = lines.flatMap((line) => line.points);
  if (points.length === 0) return null;
  const [height, left, bottom] = [160, 40, 20];
  const last = points.reduce((most, [x]) => Math.max(most, x), 2);
  const [least, most] = [Math.min, Math.max].map((pick) => points.reduce((y, point) => pick(y, point[1]), points[0][1]));
  const margin = 0.06 * (most - least) || 0.5;
  const [low, high] = [least - margin, most + margin];
  const across = (x) => left + ((width - left - 8) * (x - 1)) / (last - 1);
  const up = (y) => 4 + ((height - bottom - 4) * (high - y)) / (high - low);
  const shown = lines.filter((line) => line.points.length > 0);
  return card(title, hasKeys && shown.length > 1 && shown.map((line) => key(line.colour, line.name)),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title, style: { maxHeight: "210px" } },
      ticks(low, high, 5).map((y) => [
        svg("line", { class: "grid", x1: left, x2: width, y1: up(y), y2: up(y) }),
        svg("text", { x: left - 6, y: up(y) + 4, "text-anchor": "end" }, String(y))]),
      ticks(1, last, 7).filter(Number.isInteger).map((x) =>
        svg("text", { x: across(x), y: height - 4, "text-anchor": "middle" }, String(x))),
      shown.map((line) => [
        svg("polyline", { class: "curve", style: { stroke: line.colour },
          points: line.points.map(([x, y]) => `${across(x)},${up(y)}`).join(" ") }),
        line.points.map(([x, y], i) =>
          svg("circle", { cx: across(x), cy: up(y), r: 3.5,
            style: { fill: i + 1 === line.points.length ? line.colour : "transparent" } },
          svg("title", {}, `${line.name}, iteration ${x}: ${y.toFixed(3)}`)))])));
}

const series = (run, stage, name, scale = 1) =>
  run.curves.filter((p) => p.stage === stage && p.name === name).map((p) => [p.iteration, scale * p.value]);

const objectiveName = (run) => (run.facts?.is_lfmmi ? "LF-MMI objective" : "log posterior");

// The stages of these runs that trained a GMM.
const gmmStages = (runs) => unique(runs.flatMap((run) => run.stages.map(({ stage }) => stage)))
  .filter((stage) => stage !== "nnet" && runs.some((run) => series(run, stage, "objective").length > 0));
