/* The man page and the bash completion, made from the commands' own help. */
#include "base/version.h"
#include "cli/commands/commands.h"
#include "schemas/recipe/recipe_keys.h"

#include <stdio.h>
#include <string.h>

static void print_roff(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && *at == '.')
            fputs("\\&", stdout);
        if (strchr("\\-'", *at))
            fputs(*at == '\\' ? "\\e" : *at == '-' ? "\\-" : "\\(aq", stdout);
        else
            putchar(*at);
    }
}

static void print_man_page(void)
{
    puts(".TH DROVER 1 \"\" \"drover " DROVER_VERSION "\"\n.SH NAME\n"
         "drover \\- train acoustic models, and align speech with its transcripts\n"
         ".SH SYNOPSIS\n.B drover\n.I COMMAND\n.RI [ ARGUMENTS ]\n.SH DESCRIPTION\n"
         "drover takes recordings, their transcripts and a pronunciation lexicon, trains GMM and "
         "neural\n"
         "acoustic models, and writes time\\-aligned words and phones, on one host or on "
         "many.\n.SH COMMANDS");
    for (const struct command *const *c = COMMANDS; (*c)->summary; c++) {
        fputs(".SS ", stdout);
        print_roff((*c)->name);
        fputs(": ", stdout);
        print_roff((*c)->summary);
        puts("\n.nf");
        print_roff((*c)->help);
        puts(".fi");
    }
    puts(".SH ENVIRONMENT\n.TP\n.B DROVER_COORDINATOR\nThe coordinator\\(aqs address.\n"
         ".TP\n.BR DROVER_KEY \", \" DROVER_KEYS\nA key file, and the folder of a "
         "coordinator\\(aqs keys.\n"
         ".TP\n.B DROVER_FAULT\nA failure to rehearse, as CLASS@STAGE[:ITERATION].\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH EXIT STATUS\n0 done; 1 failed; 2 wrong usage or input; 3 done, but some utterances "
         "were left out.\n"
         ".SH SEE ALSO\nThe manual, in\n.I share/doc/drover\nbelow the prefix that drover is "
         "installed in.");
}

/* Prints the options that start a line of the help, or stand in its usage. */
static void print_options(const char *help)
{
    for (const char *at = strstr(help, "--"); at; at = strstr(at + 2, "--")) {
        if (at > help + 3 && (strncmp(at - 3, "\n  ", 3) == 0 || at[-1] == '['))
            printf(" %.*s", (int)strspn(at, "-abcdefghijklmnopqrstuvwxyz"), at);
    }
}

static void print_completion(void)
{
    fputs("# bash completion for drover\n_drover() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    if ((COMP_CWORD == 1)); then\n        words='--help --version",
          stdout);
    for (const struct command *const *c = COMMANDS; (*c)->summary; c++)
        printf(" %s", (*c)->name);
    fputs("'\n    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --set ]]; then\n        compopt -o "
          "nospace 2>/dev/null\n        words='",
          stdout);
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++)
        printf(" %s=", key->name);
    puts("'\n        words=\"${words//NAME/noise} ${words//NAME/silence}\"\n"
         "    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in");
    for (const struct command *const *c = COMMANDS; (*c)->summary; c++) {
        printf("        %s) words='--help", (*c)->name);
        print_options((*c)->help);
        puts("' ;;");
    }
    puts("        esac\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- "
         "\"$word\")\n}\n"
         "complete -o default -F _drover drover");
}

static int run_reference(int argc, char **argv, struct error *err)
{
    if (expect_operands(argc, argv, 1, "man or bash", err))
        return -1;
    if (strcmp(argv[1], "man") == 0)
        print_man_page();
    else
        print_completion();
    return STATUS_DONE;
}

const struct command REFERENCE_COMMAND = {
    "reference", NULL, "usage: drover reference man|bash\n\nRun by 'make install'.\n",
    run_reference};
