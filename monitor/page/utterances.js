// The list of aligned utterances, and one of them with its sound and tiers.

const confidenceTone = (value) => (value < 0.15 ? "failed" : value < 0.25 ? "paused" : "done");
const isCorrected = (row) => /^corrected(;|$)/.test(row.note);

const thingsToCheck = (row) => [
  row.worst_word && `“${row.worst_word}” fits worst`,
  row.unknown_words > 0 && `${counted(row.unknown_words, "word")} not in the lexicon`,
  row.skipped_words > 0 && `${counted(row.skipped_words, "word")} not heard`,
  row.inserted_words > 0 && `${counted(row.inserted_words, "word")} added`,
];

function utteranceRow(row) {
  const name = el("a", { href: linkTo({ ...place(), row: row.row, from: 0 }) }, row.id);
  if (row.status !== "aligned") return [name, badge("failed", "left out"), soft(row.reason), row.speaker, "", ""];
  const confidence = isCorrected(row) ? badge("done", "corrected") : row.confidence == null ? soft("no known word")
    : el("div", { class: "row gauge" }, row.confidence.toFixed(2), bar(row.confidence, confidenceTone(row.confidence)));
  return [name, confidence, isCorrected(row) ? "" : listed(thingsToCheck(row)), row.speaker, count(row.words), duration(row.seconds)];
}

// A run that has a folder of corrections keeps it, since naming another would drop those.
function correctionGuide(run, source) {
  const textgrids = `${run.out}/textgrids`;
  const folder = run.corrected || textgrids;
  const corrected = run.facts?.corrected;
  return card("How to correct them", corrected > 0 && badge("done", `${counted(corrected, "corrected TextGrid")} in use`),
    el("ol", {},
      el("li", {}, "Start at the top of the list. A low confidence means that some word does not sound like its phones. ",
        "Open an utterance to hear it; if its words are wrong, mend its transcript."),
      el("li", {}, "Move the boundaries in Praat. The TextGrids are in ", el("code", {}, textgrids),
        folder === textgrids ? ", and you save each where it is." : [", and you save each in ", el("code", {}, folder), "."],
        " Twenty are enough to help."),
      el("li", {}, "Run your command again with ", el("code", {}, `--corrected ${quoted(folder)}`),
        ", or run the one below. drover keeps your files as they are, and learns from them how to place the other boundaries.")),
    command(resumeCommand(run, source, ["--set", `corrected=${folder}`])));
}

function utteranceList(data, run, source) {
  if (data.total === 0 && !place().search) return empty("Utterances are listed once the run has aligned them.");
  return [laterRunNote(run), correctionGuide(run, source), card("Most worth correcting first", pager(data),
    table(["Utterance", "Confidence", "What to check", "Speaker", ">Words", ">Length"], data.rows.map(utteranceRow)))];
}

// "noise", "ahead" for a pause, or "running" for speech: each is also the name of its colour.
function phoneTone(label, utterance) {
  const symbol = (utterance.optional ?? []).findIndex((each) => each.phone === label);
  return symbol > 0 ? "noise" : symbol === 0 ? "ahead" : "running";
}

function wordTone([start, end, label], speaker, utterance) {
  const phones = utterance.tiers.filter((tier) => tier.kind === "phones" && tier.speaker === speaker)
    .flatMap((tier) => tier.intervals).filter(([from, to]) => to > start + 1e-4 && from < end - 1e-4);
  if (phones.length > 0 && phones.every((phone) => phoneTone(phone[2], utterance) === "noise")) return "noise";
  return label === utterance.worst_word ? "failed" : "running";
}

// Of labelled speakers, only those who speak in the window have their tiers shown.
function alignedTiers(utterance) {
  const speaks = (speaker) => !speaker || utterance.tiers.some((tier) => tier.speaker === speaker && tier.intervals.length > 0);
  return utterance.tiers.filter((tier) => speaks(tier.speaker)).map(({ kind, speaker, intervals }, i, all) => ({
    kind, name: speaker !== all[i - 1]?.speaker && speaker,
    intervals: intervals.map((each) =>
      [...each, kind === "words" ? wordTone(each, speaker, utterance) : phoneTone(each[2], utterance)]),
  }));
}

async function utteranceView(utterance, run, where) {
  const sound = utterance.tiers ? await soundWindow("audio", where, run, utterance, alignedTiers(utterance)) : {};
  if (!sound.picture) return card(utterance.id, backToList(), el("p", {}, utterance.reason));
  return card(utterance.id, [sound.buttons, backToList()],
    el("p", { class: "soft" }, listed([utterance.speaker && `Speaker ${utterance.speaker}`, duration(utterance.seconds),
      utterance.confidence != null && `confidence ${utterance.confidence.toFixed(2)}`,
      ...thingsToCheck(utterance), utterance.note, sound.trouble])),
    sound.picture,
    el("div", { class: "row" }, key("var(--accent)", "speech"), key("var(--bad)", "the worst word"),
      key("var(--warn)", "noise"), !sound.trouble && soft("Click a word or a phone to hear it.")),
    el("p", { class: "soft" }, "To correct it, open this file in Praat:"), command(utterance.textgrid));
}

const UTTERANCES = {
  title: "Utterances",
  load: (where) => ask(where.row == null ? "utterances" : "utterance", where),
  draw: (data, run, source, where) => (data.rows ? utteranceList(data, run, source) : utteranceView(data, run, where)),
};
