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
      [name ? `word error rate of ${name}` : "word error rate", errorRate(wer)]),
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
    soft(listed(notes)), stage.done == null ? "" : count(stage.done), duration(stage.seconds)];
}

function stages(run) {
  const ahead = (run.ahead ?? []).filter((name) => !run.stages.some((stage) => stage.stage === name));
  const rows = [...run.stages, ...ahead.map((stage) => ({ stage }))].map((stage) => stageRow(run, stage));
  const list = table(["Stage", "Progress", "", ">Jobs done", ">Time"], rows);
  list.querySelectorAll("th")[1].style.width = "42%";
  return el("section", { class: "card" }, list);
}

function curves(run) {
  const training = (stage) => ({ name: "training", colour: "var(--accent)", points: series(run, stage, "objective") });
  const heldOut = (name, scale) => ({ name: "held out", colour: "var(--warn)", points: series(run, "nnet", name, scale) });
  return [
    el("div", { class: "columns" },
      chart(`Network: ${objectiveName(run)}`, 460, [training("nnet"), heldOut("held_out_objective")]),
      chart("Network: held-out frames right, %", 460, [heldOut("held_out_accuracy", 100)])),
    el("div", { class: "columns" },
      gmmStages([run]).map((stage) => chart(`${stage}: log likelihood`, 290, [training(stage)]))),
  ];
}

const OVERVIEW = {
  title: "Overview",
  load: async () => null,
  draw: (_, run, source) => [
    run.error && el("div", { class: "alert" }, run.error),
    run.state !== "running" && run.state !== "done" && card("To go on", null, command(resumeCommand(run, source))),
    figures(run), stages(run), curves(run)],
};
