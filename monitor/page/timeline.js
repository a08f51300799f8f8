// A run's attempts on the slots of its workers, and those workers.

const LANES_MAX = 64;
const STAGE_HUES = { check: 215, lang: 28, features: 305, mono: 212, tri: 168, sat: 128, egs: 48, nnet: 272,
  map: 128, align: 195, export: 88, graph: 48, decode: 235, score: 128 };
const stageColour = (stage) => `hsl(${STAGE_HUES[stage] ?? 212} ${stage === "check" ? 12 : 52}% 56%)`;
const hasFailed = (attempt) => attempt.outcome != null && !["done", "cancelled"].includes(attempt.outcome);

// Long spells in which nothing ran, as before a resume, are shortened to a mark.
function timeScale(attempts, left, right) {
  const spells = [];
  for (const a of attempts) {
    const last = spells.at(-1);
    if (last && a.started_at <= last.to) last.to = Math.max(last.to, a.end);
    else spells.push({ from: a.started_at, to: a.end });
  }
  const gapMax = Math.max(0.04 * spells.reduce((sum, spell) => sum + spell.to - spell.from, 0), 0.05);
  let length = 0;
  spells.forEach((spell, i) => {
    const gap = i ? spell.from - spells[i - 1].to : 0;
    spell.isAfterBreak = gap > gapMax;
    spell.at = length + Math.min(gap, gapMax);
    length = spell.at + spell.to - spell.from;
  });
  const unit = (right - left) / Math.max(length, 1e-3);
  return {
    x(time) {
      const spell = spells.findLast((each) => each.from <= time);
      return left + unit * (spell.at + time - spell.from);
    },
    time(x) {
      const spell = spells.findLast((each) => each.at <= (x - left) / unit);
      return spell.from + (x - left) / unit - spell.at;
    },
    breaks: spells.filter((spell) => spell.isAfterBreak).map((spell) => left + unit * (spell.at - gapMax / 2)),
  };
}

function attemptMark(a, scale, y, height) {
  const x = scale.x(a.started_at);
  const width = Math.max(scale.x(a.end) - x - 0.4, hasFailed(a) || a.attempt > 1 ? 4 : 0.7);
  return svg("rect", { x, y, width, height, rx: 1.5, class: hasFailed(a) ? "fault" : a.attempt > 1 && "retry",
    style: { fill: hasFailed(a) ? "var(--bad)" : stageColour(a.stage), opacity: a.outcome ? 1 : 0.55 } },
  svg("title", {}, `Job ${a.job}: ${a.kind} (${a.stage}:${a.iteration}), attempt ${a.attempt}\n` +
    `${a.outcome ?? "running"}, ${duration(a.end - a.started_at)} from ${clock(a.started_at)}`));
}

function lanes({ attempts, workers }) {
  const all = new Map();
  for (const a of [...attempts].sort((one, other) => one.worker - other.worker || one.slot - other.slot))
    if (!all.has(`${a.worker}/${a.slot}`)) all.set(`${a.worker}/${a.slot}`, { ...a, index: all.size });
  const shown = [...all.values()].slice(0, LANES_MAX);
  const [width, left, pitch] = [960, 132, shown.length > 16 ? 15 : 28];
  const bottom = pitch * shown.length + 4;
  const scale = timeScale(attempts, left, width - 6);
  const slotName = (lane) => {
    const worker = workers.find((each) => each.id === lane.worker);
    const gpu = worker && lane.slot - worker.cpu_slots;
    return `worker ${lane.worker} · ${gpu >= 0 ? `GPU ${gpu}` : `CPU ${lane.slot}`}`;
  };
  const prominence = (a) => 2 * hasFailed(a) + (a.attempt > 1);
  return [
    svg("svg", { viewBox: `0 0 ${width} ${bottom + 18}`, role: "img", "aria-label": "Attempts by worker" },
      [0, 1, 2, 3, 4].map((i) => left + (i * (width - left)) / 5).map((x) => [
        svg("line", { class: "grid", x1: x, x2: x, y1: 0, y2: bottom + 16 }),
        svg("text", { x: x + 4, y: bottom + 13 }, clock(scale.time(x)))]),
      scale.breaks.map((x) => svg("line", { class: "break", x1: x, x2: x, y1: 0, y2: bottom })),
      shown.map((lane) => svg("text", { x: 0, y: pitch * (lane.index + 0.5) + 5 }, slotName(lane))),
      [...attempts].sort((one, other) => prominence(one) - prominence(other)).map((a) => {
        const { index } = all.get(`${a.worker}/${a.slot}`);
        return index < LANES_MAX && attemptMark(a, scale, pitch * index + 3, pitch - 5);
      })),
    el("div", { class: "row" },
      [...new Set(attempts.map((a) => a.stage))].map((stage) => key(stageColour(stage), stage)),
      key("var(--bad)", "failed"), soft("· a retry is outlined"), scale.breaks.length > 0 && soft("· a dashed line is a pause"),
      all.size > LANES_MAX && soft(`${count(all.size - LANES_MAX)} more slots are not drawn.`)),
  ];
}

function workerRow(worker, attempts) {
  const own = attempts.filter((a) => a.worker === worker.id);
  const span = Math.max(Math.max(...own.map((a) => a.end)) - Math.min(...own.map((a) => a.started_at)), 1);
  const busy = own.reduce((sum, a) => sum + a.end - a.started_at, 0) / span / (worker.cpu_slots + worker.gpu_slots);
  const done = own.filter((a) => a.outcome === "done").length;
  return [[dot(worker.state), `worker ${worker.id} `, worker.state === "gone" && soft("gone")], worker.host,
    worker.gpus ?? soft("none"), count(worker.cpu_slots), `${(worker.megabytes / 1000).toFixed(1)} GB`, count(done),
    count(own.filter(hasFailed).length), ...(own.length ? [count((60 * done) / span), `${count(100 * busy)}%`] : ["", ""])];
}

const TIMELINE = {
  title: "Jobs and workers",
  load: (where) => ask("timeline", where),
  draw(data) {
    const latest = data.attempts.reduce((most, a) => Math.max(most, a.ended_at ?? a.started_at), 0);
    for (const a of data.attempts) a.end = Math.max(a.ended_at ?? latest, a.started_at);
    return [
      data.attempts.length === 0 ? empty("No job has started yet.") : card("Timeline", [
        soft(`jobs ${count(data.first)} to ${count(data.last)}`),
        data.has_earlier ? step("Earlier", { before: data.first }) : null,
        place().before > 0 && step("Latest", { before: 0 })], lanes(data)),
      data.workers.length === 0 ? empty("There is no worker. Start one with “drover worker”.")
        : card("Workers", soft("over the jobs above"),
          table(["Worker", "Host", "GPUs", ">CPU slots", ">Memory", ">Done", ">Failed", ">Jobs a minute", ">Busy"],
            data.workers.map((worker) => workerRow(worker, data.attempts)))),
    ];
  },
};
