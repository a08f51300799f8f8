#include "tests/support/scripts.h"

#include "tests/support/program.h"
#include "tests/support/testing.h"

void in_folder(const char *name, const char *script)
{
    struct outcome outcome = script_run(arena_printf(
        &test_arena,
        "set -ex; export LC_ALL=C; F=$(cd \"$DROVER_DOCS/../tests/fixtures/0.1.0\"; pwd)\n"
        "DROVER=$(realpath \"$DROVER\"); mkdir -p $1/%s; cd $1/%s\n"
        "test -e lex || { cp -r \"$F/corpus\" c; cp \"$F/lexicon.txt\" lex; cp \"$F/model.drover\" "
        "m; }\n"
        "exits() { want=$1; shift; got=0; \"$DROVER\" \"$@\" >log 2>&1 || got=$?; cat log; test "
        "$got = $want; }\n"
        "align() { s=$1 c=$2 o=$3; shift 3; exits $s align $c lex $o --model m --workers 1 --gpu "
        "no $ALIGN_OPTIONS \"$@\"; }\n"
        "G=out/textgrids/s0/u00.TextGrid\n%s",
        name, name, script));
    if (outcome.status != 0)
        fail_test("%s",
                  outcome.output + strlen(outcome.output) - MIN(strlen(outcome.output), 3000));
}
