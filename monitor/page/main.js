// The frame around the views, and keeping it up to date.

const VIEWS = { overview: OVERVIEW, jobs: TIMELINE, failures: FAILURES, utterances: UTTERANCES, errors: ERRORS };
const POLL_MS = 1500;

// A run is named by as much of the end of its path as tells it from those with other paths.
function nameRuns(runs) {
  const parts = (run) => (run.log || run.out).split("/").filter(Boolean);
  const paths = runs.map(parts);
  runs.forEach((run, i) => {
    const end = (path, length) => path.slice(-length).join("/");
    const others = paths.filter((path) => path.join("/") !== paths[i].join("/"));
    let length = 1;
    while (length < paths[i].length && others.some((path) => end(path, length) === end(paths[i], length))) length++;
    run.title = end(paths[i], length) || `run ${run.id}`;
    run.name = paths[i].length > 0 && others.length + 1 < runs.length ? `${run.title}, run ${run.id}` : run.title;
  });
}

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

// While runs are compared, each has a box that adds it or takes it away.
function runList(site, chosen, compared) {
  const entry = (run) => {
    const link = el("a", { href: linkTo(runPlace(run)), "aria-current": run === chosen && "page", title: run.log || run.out },
      el("div", {}, dot(run.state), run.title),
      el("div", { class: "soft small" }, `run ${run.id} · ${run.state === "running" ? run.stage : run.state}`));
    if (!compared) return link;
    const at = compared.indexOf(run);
    const toggled = at < 0 ? [...compared, run] : compared.filter((other) => other !== run);
    return el("div", { class: "choice" }, link, el("input", { type: "checkbox", checked: at >= 0, "aria-label": `Compare ${run.name}`,
      style: { accentColor: runColour(Math.max(at, 0)) }, onchange: () => (location.hash = compareLink(toggled)) }));
  };
  return [el("div", { class: "name" }, "drover"),
    site.runs.length > 1 && el("a", { class: "compare", href: linkTo({ view: "compare" }), "aria-current": compared && "page" }, "Compare runs"),
    site.runs.map(entry)];
}

function heading(run, view) {
  const times = run.finished_at ? `ended ${date(run.finished_at)}` : `started ${date(run.started_at)}`;
  return [
    el("div", { class: "row" }, el("h1", {}, run.title), badge(run.state)),
    el("p", { class: "soft small" }, listed([`Run ${run.id}`, run.log || run.out, times])),
    el("div", { class: "tabs" }, Object.entries(VIEWS).filter(([, each]) => each.isFor?.(run) ?? true).map(([name, each]) =>
      el("a", { href: linkTo({ ...runPlace(run), view: name }), "aria-current": each === view && "page" }, each.title,
        each === FAILURES && run.failures > 0 && [" ", badge("failed", count(run.failures))]))),
  ];
}

function settle(run, site) {
  if (run.state === "running" && !site.sources[run.source].is_attended) run.state = "interrupted";
}

async function showComparison(site, ownTurn) {
  const compared = comparedRuns(site, place());
  await show("runs", [site, compared], () => runList(site, null, compared), ownTurn);
  const runs = await COMPARISON.load(compared);
  document.title = "Compare runs · drover";
  await show("head", compared, () => [el("h1", {}, "Compare runs"), el("div", { class: "row keys compared" },
    runs.map((run) => el("span", {}, runLabel(run), run.state !== "done" && [" ", badge(run.state)])))], ownTurn);
  await show("view", runs, () => COMPARISON.draw(runs), ownTurn);
}

async function showRun(site, ownTurn) {
  const where = { source: 0, ...(place().run == null && runPlace(site.runs[0])), ...place() };
  const chosen = site.runs.find((run) => run.id === Number(where.run) && run.source === Number(where.source));
  await show("runs", [site, chosen], () => runList(site, chosen), ownTurn);
  const view = Object.hasOwn(VIEWS, where.view) ? VIEWS[where.view] : OVERVIEW;
  const run = { ...(await ask("run", where)), source: Number(where.source), title: chosen?.title ?? `run ${where.run}` };
  where.set ??= run.test_sets[0] ?? "";
  const data = await view.load(where);
  settle(run, site);
  document.title = `${run.title}: ${run.state} · drover`;
  await show("head", [where.view, runKey(run), run.title, run.state, run.started_at, run.failures], () => heading(run, view), ownTurn);
  await show("view", [where, data ?? run, run.state, run.later_run], () => view.draw(data, run, site.sources[run.source], where), ownTurn);
}

// Returns what is wrong with the databases that cannot be read.
async function update(ownTurn) {
  const site = await ask("runs");
  site.runs.forEach((run) => settle(run, site));
  nameRuns(site.runs);
  if (site.runs.length === 0) {
    await show("runs", site, () => runList(site), ownTurn);
    await show("view", null, () => empty("There are no runs. Start one with “drover submit”."), ownTurn);
  } else {
    const compares = place().view === "compare" || (place().run == null && site.sources.length > 1);
    await (compares ? showComparison : showRun)(site, ownTurn);
  }
  return site.sources.map((source) => source.trouble).filter(Boolean).join("\n");
}

// A slow answer makes the pause longer, so that a watched coordinator is not kept busy.
async function poll() {
  const ownTurn = ++turn;
  const started = performance.now();
  const trouble = document.getElementById("trouble");
  try {
    trouble.textContent = await update(ownTurn);
  } catch (error) {
    trouble.textContent = error instanceof TypeError ? "drover does not answer. This page will keep trying." : error.message;
  }
  setTimeout(() => ownTurn === turn && !document.hidden && poll(), POLL_MS + 4 * (performance.now() - started));
}

addEventListener("hashchange", poll);
document.addEventListener("visibilitychange", poll);
poll();
