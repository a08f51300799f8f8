#!/bin/sh
# Installs the wheel and the conda package as a new user with no root, and aligns a file with each, from the
# command and from Python. It needs root, to make the user, and micromamba. The user is removed at the end.
# usage: no_root.sh AUDIO TRANSCRIPT WHEEL [CONDA_OUTPUT_FOLDER]    (build/conda, after `make conda`)
set -eu
audio=${1:?usage: no_root.sh AUDIO TRANSCRIPT WHEEL [CONDA_OUTPUT_FOLDER]} transcript=${2:?} wheel=${3:?} channel=${4:-}
. "$(dirname "$0")/common.sh"

user=drover-bench-$$
useradd --no-create-home --home-dir "$out" "$user"
trap 'userdel "$user"; rm -rf --one-file-system "$out"' EXIT
mkdir "$out/corpus"
cp "$audio" "$out/corpus/talk.${audio##*.}"
cp "$transcript" "$out/corpus/talk.txt"
cp "$wheel" "$out"
[ -z "$channel" ] || { mkdir "$out/channel" && cp -r "$channel"/linux-* "$channel/noarch" "$out/channel"; }

cat >"$out/steps" <<'END'
# usage: align_with PREFIX
align_with() {
    "$1/bin/drover" align corpus "$1-out" --model english >log 2>&1 || { cat log && exit 1; }
    echo "$1, command: $(cut -f 3 "$1-out/words.tsv" | grep -c "^[0-9]") words"
    "$1/bin/python" - "$1" corpus/talk.* <<'PYTHON'
import sys, drover
prefix, *files = sys.argv[1:]
files.remove("corpus/talk.txt")
words = drover.Aligner("english").align(files[0], open("corpus/talk.txt").read()).words
print(f"{prefix}, Python: {len(words)} words, from {words[0].start:.2f} to {words[-1].end:.2f} s")
PYTHON
}
cd "$HOME"
python3 -m venv wheel
wheel/bin/pip install --quiet ./*.whl
align_with wheel
echo "wheel, libraries from the system: $(ldd wheel/lib/python*/site-packages/drover/bin/drover wheel/lib/python*/site-packages/drover/lib/*.so* |
    awk -v home="$HOME" '$2 == "=>" && index($3, home) != 1 { print $1 }' | sort -u | xargs)"
if [ -d channel ]; then
    micromamba create --yes --quiet --prefix "$HOME/conda" --override-channels -c "$HOME/channel" -c conda-forge drover >log
    align_with conda
fi
END
chown -R "$user" "$out"
runuser -u "$user" -- env PATH=/usr/local/bin:/usr/bin:/bin sh -eu "$out/steps"
