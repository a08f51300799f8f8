#include "cli/arguments.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"

enum exit_status report_error(const struct error *err)
{
    terminal_tone(stderr, TONE_RED);
    fputs("drover:", stderr);
    terminal_tone(stderr, TONE_PLAIN);
    terminal_print(stderr, " %s\n", err->message);
    return err->fault == FAULT_INPUT ? STATUS_BAD_INPUT : STATUS_FAILED;
}

static int store_option(const struct cli_option *option, struct error *err)
{
    char name[64];
    snprintf(name, sizeof name, "--%s", option->name);
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = optarg;
    else if (option->list)
        vector_push(option->list, optarg);
    else if (option->choices)
        *option->number = parse_choice(name, optarg, option->choices, err);
    else if (option->number)
        return parse_whole_number(name, optarg, option->low, option->high, option->number, err);
    else if (option->parse)
        return option->parse(optarg, option->value, err);
    return option->choices && *option->number < 0 ? -1 : 0;
}

int parse_option_table(int argc, char **argv, const struct cli_option *options, struct error *err)
{
    enum { OPTIONS_MAX = 32, FIRST_CODE = 256 };
    struct option known[OPTIONS_MAX + 1] = {0};
    for (int i = 0; i < OPTIONS_MAX && options[i].name; i++)
        known[i] =
            (struct option){options[i].name, options[i].flag ? no_argument : required_argument,
                            NULL, FIRST_CODE + i};
    int code = 0;
    while ((code = getopt_long(argc, argv, ":", known, NULL)) >= FIRST_CODE) {
        if (store_option(&options[code - FIRST_CODE], err))
            return -1;
    }
    if (code == -1)
        return 0;
    if (code == ':')
        return fail(err, FAULT_INPUT, "%s needs a value; see 'drover %s --help'", argv[optind - 1],
                    argv[0]);
    char letter[] = {'-', (char)optopt, '\0'};
    return fail(err, FAULT_INPUT, "unknown option %s; see 'drover %s --help'",
                optopt > 0 && optopt < FIRST_CODE ? letter : argv[optind - 1], argv[0]);
}

int parse_choice(const char *option, const char *text, const char *const *names, struct error *err)
{
    error_set(err, FAULT_INPUT, "%s is '%s'; make it", option, text);
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return i;
        error_set(err, FAULT_INPUT, "%s%s %s", err->message,
                  i == 0         ? ""
                  : names[i + 1] ? ","
                                 : " or",
                  names[i]);
    }
    return -1;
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

void raise_interruption(void)
{
    if (interrupted && signal(interrupted, SIG_DFL) != SIG_ERR)
        raise(interrupted);
}
