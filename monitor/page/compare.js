// Several runs side by side: error rates, stage times, the settings that differ, and curves on shared axes.

const COLOURS = 8;
const COMPARED_AT_FIRST = 4;

const runKey = (run) => `${run.source}.${run.id}`;
const runColour = (i) => `var(--series-${i % COLOURS})`;
const compareLink = (runs) => linkTo({ view: "compare", runs: runs.map(runKey).join(",") });

// Unless the address names them, they are the latest run of each folder, or the latest few of the only one.
function comparedRuns(site, where) {
  if (where.runs != null) return where.runs.split(",").flatMap((text) => site.runs.filter((run) => runKey(run) === text));
  if (site.sources.length > 1) return site.runs.filter((run, i) => run.source !== site.runs[i - 1]?.source);
  return site.runs.filter((run) => run.out).slice(0, COMPARED_AT_FIRST).reverse();
}

const runLabel = (run) => el("a", { class: "label", href: linkTo(runPlace(run)) },
  el("span", { class: "key", style: { background: run.colour } }), run.name);

function errorRates(runs) {
  const sets = unique(runs.flatMap((run) => run.test_sets));
  const cell = (run, set) => {
    const wer = testFacts(run, set)?.wer;
    if (wer == null) return soft(run.test_sets.includes(set) ? "not scored" : "–");
    const all = runs.map((other) => testFacts(other, set)?.wer).filter((each) => each != null);
    const isBest = wer === Math.min(...all) && wer < Math.max(...all);
    return el("a", { class: `row gauge label ${isBest ? "best" : ""}`, href: linkTo({ ...runPlace(run), view: "errors", set }) },
      el("span", { class: "rate" }, errorRate(wer)), bar(wer / (Math.max(...all) || 1), "", { "--tone": run.colour }));
  };
  return sets.length > 0 && card("Word error rates", soft("The lowest is in bold. Click one to see its errors."),
    table(["Run", ...sets.map((set) => el("span", {}, testSetName(set)))],
      runs.map((run) => [runLabel(run), ...sets.map((set) => cell(run, set))])));
}

// A stage that only some runs have goes after the one that it follows in those.
function stageOrder(runs) {
  const order = [];
  for (const run of runs) {
    run.stages.forEach(({ stage }, i) => {
      if (!order.includes(stage)) order.splice(order.indexOf(run.stages[i - 1]?.stage) + 1, 0, stage);
    });
  }
  return order;
}

function stageTimes(runs) {
  const total = (run) => run.stages.reduce((sum, stage) => sum + (stage.seconds ?? 0), 0);
  const longest = Math.max(...runs.flatMap((run) => run.stages.map((stage) => stage.seconds ?? 0))) || 1;
  const cell = (run, name) => {
    const stage = run.stages.find((each) => each.stage === name);
    if (stage?.seconds == null) return soft(stage?.done > 0 ? "reused" : "–");
    return el("div", { class: "row gauge" }, el("span", { class: "time" }, duration(stage.seconds)),
      bar(stage.seconds / longest, "", { "--tone": run.colour }));
  };
  return card("Stage times", null, table(["Stage", ...runs.map(runLabel)], [
    ...stageOrder(runs).map((name) => [name, ...runs.map((run) => cell(run, name))]),
    [el("b", {}, "All"), ...runs.map((run) => el("b", { class: "time" }, duration(total(run))))]], "by-run"));
}

// A run from an earlier release lacks the newer keys. That is no difference while the others have the default.
function differingSettings(runs) {
  const text = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const { defaults } = runs[0];
  const all = runs.map((run) => ({ ...run.settings, "back end": run.backend }));
  const rows = unique(all.flatMap(Object.keys)).sort()
    .filter((name) => unique(all.map((settings) => text(settings[name] ?? defaults[name]))).length > 1)
    .map((name) => [el("code", {}, name), ...all.map((settings) => (settings[name] == null ? soft("not set")
      : el("code", { class: text(settings[name]) === text(defaults[name]) && "soft" }, text(settings[name]))))]);
  return card("Settings that differ", rows.length > 0 && soft("Defaults are grey."),
    rows.length > 0 ? table(["Key", ...runs.map(runLabel)], rows, "by-run") : el("p", { class: "soft" }, "These runs have the same settings."));
}

// Networks with different objectives have no common scale, so each objective has its own axes.
function sharedCurves(runs) {
  const shared = (title, among, ...which) =>
    chart(title, 290, among.map((run) => ({ name: run.name, colour: run.colour, points: series(run, ...which) })), false);
  const charts = [
    unique(runs.map(objectiveName)).map((name) => {
      const among = runs.filter((run) => objectiveName(run) === name);
      return [shared(`Network: training ${name}`, among, "nnet", "objective"),
        shared(`Network: held-out ${name}`, among, "nnet", "held_out_objective")];
    }),
    shared("Network: held-out frames right, %", runs, "nnet", "held_out_accuracy", 100),
    gmmStages(runs).map((stage) => shared(`${stage}: log likelihood`, runs, stage, "objective")),
  ].flat(Infinity).filter(Boolean);
  return charts.length > 0 && [
    el("div", { class: "row keys" }, el("h2", {}, "Curves, by iteration"), runs.map((run) => key(run.colour, run.name))),
    el("div", { class: "columns" }, charts)];
}

const COMPARISON = {
  load: (listedRuns) => Promise.all(listedRuns.map(async (run, i) => {
    const answers = await Promise.all(["run", "settings"].map((route) => ask(route, runPlace(run))));
    return Object.assign({ colour: runColour(i) }, ...answers, run);
  })),
  draw: (runs) => (runs.length === 0 ? empty("Tick the runs to compare in the list of runs.")
    : [errorRates(runs), sharedCurves(runs), runs.length > 1 && differingSettings(runs), stageTimes(runs)]),
};
