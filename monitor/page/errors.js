// A test set's word errors: its utterances against their references, and one of them with its sound.

const EDIT_TONES = { match: "running", substitution: "paused", deletion: "failed", insertion: "inserted" };
const DELETION_MARGIN_SECONDS = 0.25;

const testSetName = (name) => name || "test";
const errorRate = (wer) => (wer == null ? "" : `${wer.toFixed(2)}%`);
const testFacts = (run, name) => run.test_facts?.find((facts) => (facts.test_set ?? "") === name && facts.wer != null);

// A deleted word has no times, so it gets those of the gap between the recognised words around it.
function editsOf(utterance) {
  const edits = utterance.edits.map(([kind, said, heard, start, end]) => ({ kind, said, heard, start, end }));
  if (!(utterance.seconds > 0)) return edits;
  let edge = 0;
  for (const edit of edits) {
    edit.start ??= edge;
    edge = edit.end ?? edge;
  }
  edge = utterance.seconds;
  for (const edit of [...edits].reverse()) {
    edit.end ??= edge;
    if (edit.heard != null) edge = edit.start;
  }
  return edits;
}

async function hear(button, where, { kind, start, end }) {
  const margin = kind === "deletion" ? DELETION_MARGIN_SECONDS : 0;
  const from = Math.max(start - margin, 0);
  try {
    play(samplesOf(await ask("test-audio", { ...where, from })), 0, end + margin - from, button);
  } catch (error) {
    document.getElementById("trouble").textContent = error.message;
  }
}

function editedWord(edit, where) {
  const { kind, said, heard, start } = edit;
  const words = kind === "match" ? heard
    : [said != null && el("del", {}, said), kind === "substitution" && " ", heard != null && el("ins", {}, heard)];
  return el("button", { class: `${kind} ${EDIT_TONES[kind]}`, title: kind !== "match" && kind, disabled: start == null,
    onclick: (event) => hear(event.currentTarget, where, edit) }, words);
}

const editedText = (utterance, where) => el("div", { class: "edits", dir: "auto" },
  utterance.edits_before > 0 && soft("… "),
  editsOf(utterance).map((edit) => [editedWord(edit, { ...where, row: utterance.row }), " "]),
  utterance.edits_after > 0 && soft("…"));

const editKeys = () => el("div", { class: "row keys" },
  [["substitution", "said", "recognised"], ["deletion", "missed", null], ["insertion", null, "added"]].map(([kind, said, heard]) =>
    el("span", { class: "edits small" }, soft(`${kind} `), editedWord({ kind, said, heard }))));

const errorSummary = (row) => (row.errors == null ? "no reference" : listed([
  `${counted(row.errors, "error")} in ${counted(row.words, "word")}`,
  ...["substitution", "deletion", "insertion"].map((kind) => row[`${kind}s`] > 0 && counted(row[`${kind}s`], kind))]));

function errorRow(row, where) {
  return el("div", { class: "utterance" },
    el("div", { class: "row" }, el("a", { href: linkTo({ ...place(), row: row.row, from: 0 }) }, row.id),
      row.speaker !== row.id && soft(row.speaker), el("span", { class: "push" }, soft(errorSummary(row)))),
    editedText(row, where));
}

const searchLink = (text) => text && el("a", { href: linkTo({ ...place(), search: `"${text}"`, first: 0 }) }, text);

function errorAnalysis(facts) {
  const [speakers, confusions] = [facts?.speaker_errors, facts?.confusions].map((rows) => (rows ?? []).slice(0, 5));
  return el("div", { class: "columns" },
    confusions.length > 0 && card("Commonest errors", null, table(["Said", "Recognised", ">Times"], confusions.map((row) =>
      [searchLink(row.reference) || soft("nothing"), searchLink(row.hypothesis) || soft("nothing"), count(row.count)]))),
    speakers.length > 1 && card("Worst speakers", null, table(["Speaker", ">Words", ">Error rate"], speakers.map((row) =>
      [searchLink(row.speaker) || soft("unnamed"), count(row.words), errorRate(row.wer)]))));
}

function testSetChoice(run, where) {
  return el("section", { class: "card figures choices" }, run.test_sets.map((set) =>
    el("a", { href: linkTo({ ...runPlace(run), view: "errors", set }), "aria-current": set === where.set && "page" },
      el("b", {}, errorRate(testFacts(run, set)?.wer) || "–"), soft(`word error rate of ${testSetName(set)}`))));
}

function errorList(data, run, where) {
  if (data.total === 0 && !where.search)
    return [testSetChoice(run, where), empty("Errors are listed once the run has scored this test set.")];
  return [laterRunNote(run), testSetChoice(run, where), errorAnalysis(testFacts(run, where.set)),
    card("Most errors first", pager(data),
      el("div", { class: "row keys" }, editKeys(), data.rows.some((row) => row.seconds > 0) && soft("Click a word to hear it.")),
      data.rows.map((row) => errorRow(row, where)))];
}

// Words that were deleted one after another share their gap.
function recognisedTiers(utterance) {
  const [said, heard] = [[], []];
  for (const edit of editsOf(utterance)) {
    const interval = (label) => [edit.start, edit.end, label, EDIT_TONES[edit.kind]];
    const last = said.at(-1);
    if (edit.kind === "deletion" && last?.[3] === EDIT_TONES.deletion) last[2] += ` ${edit.said}`;
    else if (edit.said != null) said.push(interval(edit.said));
    if (edit.heard != null) heard.push(interval(edit.heard));
  }
  return [{ kind: "words", name: "Recognised", intervals: heard },
    ...(said.length > 0 ? [{ kind: "reference", name: "Reference", intervals: said }] : [])];
}

async function hypothesisView(utterance, run, where) {
  const sound = await soundWindow("test-audio", where, run, utterance, recognisedTiers(utterance));
  return card(utterance.id, [sound.buttons, backToList()],
    el("p", { class: "soft" }, listed([utterance.speaker && `Speaker ${utterance.speaker}`,
      utterance.seconds > 0 ? duration(utterance.seconds) : "to hear it, decode it again with this release",
      errorSummary(utterance), sound.trouble])),
    el("div", { class: "whole" }, editedText(utterance, where)), sound.picture,
    el("div", { class: "row keys" }, editKeys(), sound.picture && !sound.trouble && soft("Click a word to hear it.")));
}

const ERRORS = {
  title: "Word errors",
  isFor: (run) => run.test_sets.length > 0,
  load: (where) => ask(where.row == null ? "errors" : "hypothesis", where),
  draw: (data, run, _, where) => (data.rows ? errorList(data, run, where) : hypothesisView(data, run, where)),
};
