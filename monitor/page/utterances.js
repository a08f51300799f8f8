// The list of utterances, and one of them with its sound and tiers.

const PIXELS_A_SECOND_MIN = 260;
const confidenceTone = (value) => (value < 0.15 ? "failed" : value < 0.25 ? "paused" : "done");

function utteranceRow(row) {
  const name = el("a", { href: linkTo({ ...place(), row: row.row, from: 0 }) }, row.id);
  if (row.status !== "aligned") return [name, badge("failed", "left out"), soft(row.reason), row.speaker, "", "", ""];
  const confidence = row.confidence == null ? soft("no known word")
    : el("div", { class: "row" }, row.confidence.toFixed(2), bar(row.confidence, confidenceTone(row.confidence)));
  return [name, confidence,
    row.worst_word, row.speaker, count(row.words), count(row.unknown_words), duration(row.seconds)];
}

function utteranceList(data) {
  const first = Number(place().first ?? 0);
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: place().search ?? "",
    onchange: () => (location.hash = linkTo({ ...place(), search: search.value, first: 0 })) });
  if (data.total === 0 && !search.value) return empty("Utterances are listed once the run has written its outputs.");
  const end = first + data.rows.length;
  return card("Most worth correcting first",
    [soft(`${count(Math.min(first + 1, end))} to ${count(end)} of ${count(data.total)}`), search,
      first > 0 && step("Previous", { first: Math.max(first - data.page_rows, 0) }),
      end < data.total && step("Next", { first: end })],
    table(["Utterance", "Confidence", "Worst word", "Speaker", ">Words", ">Unknown", ">Length"], data.rows.map(utteranceRow)));
}

// "noise", "ahead" for a pause, or "running" for speech: each is also the name of its colour.
function phoneKind(label, utterance) {
  const symbol = (utterance.optional ?? []).findIndex((each) => each.phone === label);
  return symbol > 0 ? "noise" : symbol === 0 ? "ahead" : "running";
}

function wordKind([start, end, label], utterance) {
  const phones = utterance.tiers.phones.filter(([from, to]) => to > start + 1e-4 && from < end - 1e-4);
  if (phones.length > 0 && phones.every((phone) => phoneKind(phone[2], utterance) === "noise")) return "noise";
  return label === utterance.worst_word ? "failed" : "running";
}

function strip(utterance, samples, from, seconds) {
  const share = (time) => percent(Math.min(Math.max((time - from) / seconds, 0), 1));
  const extent = ([start, end]) => ({ left: share(start), width: `calc(${share(end)} - ${share(start)})` });
  const canvas = el("canvas", { role: "img", "aria-label": "Spectrogram" });
  const topHertz = Math.min(utterance.features?.sample_rate ?? RATE, RATE) / 2;
  const cursor = el("div", { class: "cursor" });
  const listen = (button, start, end) => {
    if (!samples) return;
    button.classList.add("playing");
    play(samples, Math.max(start - from, 0), end - from, () => button.classList.remove("playing"));
    cursor.animate({ left: [share(start), share(end)], opacity: [1, 1] }, 1000 * (end - start));
  };
  const tier = (name, kindOf) => el("div", { class: `tier ${name}` }, utterance.tiers[name].map((interval) => {
    const [start, end, label] = interval;
    return el("button", { class: kindOf(interval), style: extent(interval),
      title: `${label}: ${start.toFixed(3)} to ${end.toFixed(3)} s`,
      onclick: (event) => listen(event.currentTarget, start, end) }, label);
  }));
  if (samples) drawSpectrogram(canvas, samples, topHertz);
  const picture = el("div", { class: "strip", style: { minWidth: `${PIXELS_A_SECOND_MIN * seconds}px` } }, canvas,
    utterance.tiers.words.map((word) => el("div", { class: `edge ${wordKind(word, utterance)}`, style: extent(word) })),
    samples && el("span", { class: "top small" }, `${topHertz / 1000} kHz`),
    cursor, tier("words", (word) => wordKind(word, utterance)), tier("phones", (phone) => phoneKind(phone[2], utterance)),
    el("div", { class: "axis soft small" }, ticks(from, from + seconds, Math.max(8, 2 * seconds)).map((time) =>
      el("span", { style: { left: share(time) } }, `${time} s`))));
  return { picture, listen };
}

function utteranceView(utterance, wav) {
  const from = Number(place().from ?? 0);
  const seconds = Math.min(utterance.seconds - from, utterance.window);
  const { row, from: _, ...list } = place();
  const back = el("a", { class: "button", href: linkTo(list) }, "All utterances");
  if (!utterance.tiers || !(seconds > 0)) return card(utterance.id, back, el("p", {}, utterance.reason));
  const hasSound = wav instanceof ArrayBuffer;
  const { picture, listen } = strip(utterance, hasSound ? samplesOf(wav) : null, from, seconds);
  return card(utterance.id,
    [from > 0 && step("Earlier", { from: Math.max(from - utterance.window, 0) }),
      from + seconds < utterance.seconds && step("Later", { from: from + seconds }),
      hasSound && el("button", { onclick: (event) => listen(event.currentTarget, from, from + seconds) }, "Play"), back],
    el("p", { class: "soft" }, [utterance.speaker && `Speaker ${utterance.speaker}`, duration(utterance.seconds),
      utterance.confidence != null && `confidence ${utterance.confidence.toFixed(2)}`, utterance.note, !hasSound && wav.message].filter(Boolean).join(" · ")),
    el("div", { class: "sound" }, picture),
    el("div", { class: "row" }, key("var(--accent)", "speech"), key("var(--bad)", "the worst word"),
      key("var(--warn)", "noise"), hasSound && soft("Click a word or a phone to hear it.")));
}

const UTTERANCES = {
  title: "Utterances",
  load: ({ run, row, from, first, search }) => row == null
    ? ask("utterances", { run, first: first ?? 0, search: search ?? "" })
    : ask("utterance", { run, row, from: from ?? 0 }),
  async draw(data, run) {
    if (data.rows) return utteranceList(data);
    const wav = await ask("audio", { run: run.id, row: data.row, from: place().from ?? 0 }).catch((error) => error);
    return utteranceView(data, wav);
  },
};
