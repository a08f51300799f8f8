// A window of an utterance: its spectrogram, above tiers in which a click plays an interval.
// A tier is {kind, name, intervals}. An interval is [start, end, label, tone], where the tone is the class of its colour.

const PIXELS_A_SECOND_MIN = 260;

function strip(tiers, samples, from, seconds, topHertz) {
  const share = (time) => percent(Math.min(Math.max((time - from) / seconds, 0), 1));
  const extent = ([start, end]) => ({ left: share(start), width: `calc(${share(end)} - ${share(start)})` });
  const canvas = el("canvas", { role: "img", "aria-label": "Spectrogram" });
  const cursor = el("div", { class: "cursor" });
  const listen = (button, start, end) => {
    if (!samples) return;
    play(samples, Math.max(start - from, 0), end - from, button);
    cursor.animate({ left: [share(start), share(end)], opacity: [1, 1] }, 1000 * (end - start));
  };
  const draw = ({ kind, name, intervals }) => [
    name && el("div", { class: "caption" }, soft(name)),
    el("div", { class: `tier ${kind}` }, intervals.map(([start, end, label, tone]) =>
      el("button", { class: tone, style: extent([start, end]), title: `${label}: ${start.toFixed(3)} to ${end.toFixed(3)} s`,
        onclick: (event) => listen(event.currentTarget, start, end) }, label)))];
  if (samples) drawSpectrogram(canvas, samples, topHertz);
  const picture = el("div", { class: "strip", style: { minWidth: `${PIXELS_A_SECOND_MIN * seconds}px` } }, canvas,
    tiers.filter((tier) => tier.kind === "words").flatMap((tier) => tier.intervals)
      .map((word) => el("div", { class: `edge ${word[3]}`, style: extent(word) })),
    samples && el("span", { class: "top small" }, `${topHertz / 1000} kHz`),
    cursor, tiers.map(draw),
    el("div", { class: "axis soft small" }, ticks(from, from + seconds, Math.max(8, 2 * seconds)).map((time) =>
      el("span", { style: { left: share(time) } }, `${time} s`))));
  return { picture: el("div", { class: "sound" }, picture), listen };
}

// The window that `where` names, with its buttons. `trouble` says why it has no sound.
async function soundWindow(route, where, run, utterance, tiers) {
  const from = Number(where.from ?? 0);
  const seconds = Math.min(utterance.seconds - from, utterance.window);
  if (!(seconds > 0)) return {};
  const wav = await ask(route, where).catch((error) => error);
  const samples = wav instanceof ArrayBuffer ? samplesOf(wav) : null;
  const within = tiers.map((tier) =>
    ({ ...tier, intervals: tier.intervals.filter(([start, end]) => end > from && start < from + seconds) }));
  const topHertz = Math.min(run.facts?.features?.sample_rate ?? RATE, RATE) / 2;
  const { picture, listen } = strip(within, samples, from, seconds, topHertz);
  return { picture, trouble: !samples && wav.message, buttons: [
    from > 0 && step("Earlier", { from: Math.max(from - utterance.window, 0) }),
    from + seconds < utterance.seconds && step("Later", { from: from + seconds }),
    samples && el("button", { onclick: (event) => listen(event.currentTarget, from, from + seconds) }, "Play")] };
}

function backToList() {
  const { row, from, ...list } = place();
  return el("a", { class: "button", href: linkTo(list) }, "All utterances");
}
