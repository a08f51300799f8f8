// A run's failures, by cause.

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function resumeCommand(run, source, options = []) {
  const words = ["drover", "resume", source.folder || String(run.id), ...options];
  if (source.coordinator) words.push("--coordinator", source.coordinator);
  return words.map(quoted).join(" ");
}

function command(text) {
  const line = el("pre", {}, text);
  // There is no clipboard on a plain connection to another host, so the text is selected too.
  const copy = () => {
    getSelection().selectAllChildren(line);
    navigator.clipboard?.writeText(text);
  };
  return el("div", { class: "command" }, line, el("button", { onclick: copy }, "Copy"));
}

function cause(failure, run, source) {
  const at = failure.iteration ? `${failure.stage}:${failure.iteration}` : failure.stage;
  const isOver = failure.state === "done";
  const where = [failure.host, failure.gpu].filter(Boolean).join(", ");
  return card([badge(isOver ? "paused" : "failed", failure.class), ` in ${at}`],
    soft(`${counted(failure.count, "attempt")} of ${counted(failure.jobs, "job")} on ${counted(failure.hosts, "host")}`),
    el("p", {}, failure.message),
    soft(`Last in job ${failure.job} on ${where}, ${date(failure.at)}`),
    failure.log_tail && el("pre", {}, failure.log_tail),
    el("p", {}, isOver ? "A later attempt succeeded. To run again from there all the same:" : failure.remedy),
    command(resumeCommand(run, source, isOver ? ["--from", at] : [])));
}

function leftOut(data, run, source) {
  return card([badge("paused", "utterance"), " left out"], soft(counted(data.left_out, "utterance")),
    table(["Utterance", "Reason"], data.utterances.map((row) => [row.utterance, row.message])),
    data.left_out > data.utterances.length && el("p", { class: "soft" }, "utterances.tsv lists the rest."),
    el("p", {}, "Mend the files, or take them out of the corpus. Then:"),
    command(resumeCommand(run, source, ["--from", "check"])));
}

const FAILURES = {
  title: "Failures",
  load: (where) => ask("failures", where),
  draw: (data, run, source) => [
    data.causes.map((failure) => cause(failure, run, source)),
    data.left_out > 0 && leftOut(data, run, source),
    data.causes.length + data.left_out === 0 && empty("Nothing has failed.")],
};
