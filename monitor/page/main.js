// The frame around the views, and keeping it up to date.

const VIEWS = { overview: OVERVIEW, jobs: TIMELINE, failures: FAILURES, utterances: UTTERANCES };
const POLL_MS = 1500;

const runName = (run) => (run.log || run.out).split("/").filter(Boolean).at(-1) ?? `run ${run.id}`;

// A part is drawn again only when what it shows has changed, so that selections and scrolling stay.
const drawn = new Map();
let turn = 0;

async function show(id, basis, draw, ownTurn) {
  const text = JSON.stringify(basis);
  if (drawn.get(id) === text) return;
  const content = await draw();
  if (ownTurn !== turn) return;
  drawn.set(id, text);
  document.getElementById(id).replaceChildren(...el("div", {}, content).childNodes);
}

function runList(site, chosen) {
  return [el("div", { class: "name" }, "drover"), site.runs.map((run) =>
    el("a", { href: linkTo({ run: run.id }), "aria-current": run.id === chosen && "page" },
      el("div", {}, dot(run.state), runName(run)),
      el("div", { class: "soft small" }, `run ${run.id} · ${run.state === "running" ? run.stage : run.state}`)))];
}

function heading(run, view) {
  const times = run.finished_at ? `ended ${date(run.finished_at)}` : `started ${date(run.started_at)}`;
  return [
    el("div", { class: "row" }, el("h1", {}, runName(run)), badge(run.state)),
    el("p", { class: "soft small" }, [`Run ${run.id}`, run.log || run.out, times].filter(Boolean).join(" · ")),
    el("div", { class: "tabs" }, Object.entries(VIEWS).map(([name, each]) =>
      el("a", { href: linkTo({ run: run.id, view: name }), "aria-current": each === view && "page" }, each.title,
        each === FAILURES && run.failures > 0 && [" ", badge("failed", count(run.failures))]))),
  ];
}

async function update(ownTurn) {
  const site = await ask("runs");
  const settle = (run) => (run.state = run.state === "running" && !site.is_attended ? "interrupted" : run.state);
  site.runs.forEach(settle);
  const where = { run: site.runs[0]?.id, ...place() };
  await show("runs", [site, where.run], () => runList(site, Number(where.run)), ownTurn);
  if (where.run == null) return show("view", null, () => empty("There are no runs. Start one with “drover submit”."), ownTurn);
  const view = Object.hasOwn(VIEWS, where.view) ? VIEWS[where.view] : OVERVIEW;
  const [run, data] = await Promise.all([ask("run", { run: where.run }), view.load(where)]);
  settle(run);
  document.title = `${runName(run)}: ${run.state} · drover`;
  await show("head", [where.view, run.id, run.state, run.started_at, run.failures], () => heading(run, view), ownTurn);
  await show("view", [where, data ?? run], () => view.draw(data, run, site), ownTurn);
}

// A slow answer makes the pause longer, so that a watched coordinator is not kept busy.
async function poll() {
  const ownTurn = ++turn;
  const started = performance.now();
  const trouble = document.getElementById("trouble");
  try {
    await update(ownTurn);
    trouble.textContent = "";
  } catch (error) {
    trouble.textContent = error instanceof TypeError ? "drover does not answer. This page will keep trying." : error.message;
  }
  setTimeout(() => ownTurn === turn && !document.hidden && poll(), POLL_MS + 4 * (performance.now() - started));
}

addEventListener("hashchange", poll);
document.addEventListener("visibilitychange", poll);
poll();
