#include "cli/arguments.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/terminal.h"

enum exit_status report_error(const struct error *err)
{
    terminal_tone(stderr, TONE_RED);
    fputs("drover:", stderr);
    terminal_tone(stderr, TONE_PLAIN);
    terminal_print(stderr, " %s\n", err->message);
    return err->fault == FAULT_INPUT ? STATUS_BAD_INPUT : STATUS_FAILED;
}

int next_option(int argc, char **argv, const struct option *options, struct error *err)
{
    opterr = 0;
    int option = getopt_long(argc, argv, ":", options, NULL);
    if (option == ':')
        error_set(err, FAULT_INPUT, "%s needs a value; see 'drover %s --help'", argv[optind - 1],
                  argv[0]);
    else if (option == '?' && optopt != 0)
        error_set(err, FAULT_INPUT, "unknown option -%c; see 'drover %s --help'", optopt, argv[0]);
    else if (option == '?')
        error_set(err, FAULT_INPUT, "unknown option %s; see 'drover %s --help'", argv[optind - 1],
                  argv[0]);
    return option == ':' ? '?' : option;
}

int parse_whole_number(const char *option, const char *text, int32_t low, int32_t high,
                       int32_t *value, struct error *err)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < low || number > high)
        return fail(err, FAULT_INPUT, "%s is '%s'; make it a whole number from %d to %d", option,
                    text, low, high);
    *value = (int32_t)number;
    return 0;
}

int expect_operands(int argc, char **argv, int count, const char *names, struct error *err)
{
    if (argc - optind != count)
        return fail(err, FAULT_INPUT, "%s takes %s; see 'drover %s --help'", argv[0], names,
                    argv[0]);
    return 0;
}

static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    interrupted = number;
}

void catch_interruptions(void)
{
    signal(SIGINT, note_interruption);
    signal(SIGTERM, note_interruption);
}

int interruption(void)
{
    return interrupted;
}
