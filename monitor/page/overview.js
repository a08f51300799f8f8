// A run's figures, stages and learning curves.

function figures(run) {
  const facts = run.facts ?? {};
  const all = [
    ["of audio", facts.seconds && duration(facts.seconds)],
    [facts.aligned == null ? "utterances" : `of ${count(facts.utterances)} utterances aligned`,
      facts.utterances && count(facts.aligned ?? facts.utterances)],
    ["jobs done", count(run.jobs.done)],
    ["running", run.state === "running" && count(run.jobs.running)],
    ["failures", count(run.failures)],
    ["left in this stage", run.state === "running" && duration(run.seconds_left)],
    ...(run.test_facts ?? []).map(({ test_set: name, wer }) =>
      [name ? `word error rate of ${name}` : "word error rate", wer != null && `${wer.toFixed(2)}%`]),
  ];
  return el("section", { class: "card figures" },
    all.filter(([, value]) => value).map(([name, value]) => el("div", {}, el("b", {}, value), soft(name))));
}

function stageRow(run, stage) {
  const isPresent = stage.stage === run.stage && run.state !== "done";
  const isBehind = !isPresent && !(run.ahead ?? []).includes(stage.stage);
  const state = isPresent ? run.state : isBehind ? "done" : "ahead";
  const notes = isPresent ? [
    run.iterations > 0 && `iteration ${run.iteration} of ${run.iterations}`,
    stage.failed > 0 && `${counted(stage.failed, "job")} failed`,
    run.state === "running" && run.seconds_left != null && `${duration(run.seconds_left)} left`,
  ] : [];
  return [[dot(state), stage.stage], bar(isPresent ? run.share : Number(isBehind), state),
    soft(notes.filter(Boolean).join(" · ")), stage.done == null ? "" : count(stage.done), duration(stage.seconds)];
}

function stages(run) {
  const ahead = (run.ahead ?? []).filter((name) => !run.stages.some((stage) => stage.stage === name));
  const rows = [...run.stages, ...ahead.map((stage) => ({ stage }))].map((stage) => stageRow(run, stage));
  const list = table(["Stage", "Progress", "", ">Jobs done", ">Time"], rows);
  list.rows[0].cells[1].style.width = "42%";
  return el("section", { class: "card" }, list);
}

function chart(title, width, lines) {
  const points = lines.flatMap((line) => line.points);
  if (points.length === 0) return null;
  const [height, left, bottom] = [160, 36, 20];
  const last = Math.max(2, ...points.map(([x]) => x));
  const values = points.map(([, y]) => y);
  const margin = 0.06 * (Math.max(...values) - Math.min(...values)) || 0.5;
  const [low, high] = [Math.min(...values) - margin, Math.max(...values) + margin];
  const across = (x) => left + ((width - left - 8) * (x - 1)) / (last - 1);
  const up = (y) => 4 + ((height - bottom - 4) * (high - y)) / (high - low);
  const shown = lines.filter((line) => line.points.length > 0);
  return card(title, shown.length > 1 ? shown.map((line) => key(line.colour, line.name)) : null,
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

function curves(run) {
  const series = (stage, name, scale = 1) =>
    run.curves.filter((p) => p.stage === stage && p.name === name).map((p) => [p.iteration, scale * p.value]);
  const training = (stage) => ({ name: "training", colour: "var(--accent)", points: series(stage, "objective") });
  const heldOut = (name, scale) => ({ name: "held out", colour: "var(--warn)", points: series("nnet", name, scale) });
  return [
    el("div", { class: "columns" },
      chart("Network: log posterior", 460, [training("nnet"), heldOut("held_out_objective")]),
      chart("Network: held-out frames right, %", 460, [heldOut("held_out_accuracy", 100)])),
    el("div", { class: "columns" },
      ["mono", "tri", "sat"].map((stage) => chart(`${stage}: log likelihood`, 290, [training(stage)]))),
  ];
}

const OVERVIEW = {
  title: "Overview",
  load: async () => null,
  draw: (_, run, site) => [
    run.error && el("div", { class: "alert" }, run.error),
    run.state !== "running" && run.state !== "done" && card("To go on", null, command(resumeCommand(run, site))),
    figures(run), stages(run), curves(run)],
};
