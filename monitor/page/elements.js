// The page's building blocks. Text becomes text nodes, and nothing is ever parsed as markup.

function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.style[name] = value;
  }
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") setStyle(element, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => Math.round(number ?? 0).toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const unique = (values) => [...new Set(values)];
const listed = (phrases) => phrases.filter(Boolean).join(" · ");
const percent = (share) => `${100 * share}%`;
const clock = (time) => new Date(1000 * time).toLocaleTimeString("en-GB");
const date = (time) => new Date(1000 * time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

function duration(seconds) {
  if (seconds == null) return "";
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const pair = (value, big, small) => `${Math.floor(value / 60)} ${big} ${String(value % 60).padStart(2, "0")} ${small}`;
  return whole < 3600 ? pair(whole, "min", "s") : pair(Math.round(whole / 60), "h", "min");
}

const soft = (...children) => el("span", { class: "soft small" }, children);
const dot = (state) => el("span", { class: `dot ${state}` });
const badge = (state, text = state) => el("span", { class: `badge ${state}` }, text);
const bar = (share, state, style = {}) => el("div", { class: `bar ${state}`, style }, el("div", { style: { width: percent(share) } }));
const key = (colour, text) => soft(el("span", { class: "key", style: { background: colour } }), text);
const empty = (text) => el("div", { class: "card soft" }, text);

function card(title, beside, ...children) {
  const heading = el("div", { class: "row" }, el("h2", {}, title), el("div", { class: "row push" }, beside));
  return el("section", { class: "card" }, heading, children);
}

// A title that starts with ">" heads a column of numbers. A table that is too wide scrolls.
function table(titles, rows, name) {
  const isNumber = (i) => titles[i].startsWith?.(">") ?? false;
  const kind = (i) => ({ class: isNumber(i) && "number" });
  return el("div", { class: "scroll" }, el("table", { class: name },
    el("tr", {}, titles.map((title, i) => el("th", kind(i), isNumber(i) ? title.slice(1) : title))),
    rows.map((cells) => el("tr", {}, cells.map((cell, i) => el("td", kind(i), cell))))));
}

// Round values from low to high, about so many.
function ticks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high && values.length < 1000; i++)
    values.push(Number((i * step).toPrecision(10)));
  return values;
}

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";

async function ask(route, query = {}) {
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, {
    headers: { Authorization: `Bearer ${TOKEN}` },
  });
  if (!response.ok) throw new Error(await response.text());
  return route.endsWith("audio") ? response.arrayBuffer() : response.json();
}

// What is shown is in the address, after the "#".
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkTo = (where) => `#${new URLSearchParams(where)}`;
const step = (text, changes) => el("a", { class: "button", href: linkTo({ ...place(), ...changes }) }, text);
const runPlace = (run) => ({ source: run.source, run: run.id });

// The search box and the buttons of a list that comes in pages.
function pager(data) {
  const first = Number(place().first ?? 0);
  const end = first + data.rows.length;
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: place().search ?? "",
    onchange: () => (location.hash = linkTo({ ...place(), search: search.value, first: 0 })) });
  return [soft(data.total === 0 ? "Nothing matches" : `${count(Math.min(first + 1, end))} to ${count(end)} of ${count(data.total)}`),
    search, first > 0 && step("Previous", { first: Math.max(first - data.page_rows, 0) }),
    end < data.total && step("Next", { first: end })];
}

const laterRunNote = (run) => run.later_run != null && el("div", { class: "alert paused" },
  `Run ${run.later_run} used the same folder later. This list is read from the folder, so it may be of that run.`);
