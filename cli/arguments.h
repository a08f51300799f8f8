/* What every command has: options and operands, an exit status, and Ctrl-C. */
#ifndef DROVER_CLI_ARGUMENTS_H
#define DROVER_CLI_ARGUMENTS_H

#include <getopt.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

enum exit_status { STATUS_DONE, STATUS_FAILED, STATUS_BAD_INPUT, STATUS_SOME_LEFT_OUT };

struct command {
    const char *name;
    const char *summary; /* NULL for one that only drover itself starts */
    const char *help;
    /* argv[0] is the command's name. Returns an exit status, or -1 for main() to report `err`. */
    int (*run)(int argc, char **argv, struct error *err);
};

/* Prints the error, and returns the status for its class. */
enum exit_status report_error(const struct error *err);

typedef VECTOR(char *) word_list;

/* A long option, and the one place where its value goes. */
struct cli_option {
    const char *name;
    bool *flag;
    const char **text;
    word_list *list; /* for an option that may be repeated */
    int32_t *number, low, high;
    const char *const *choices; /* end with NULL; `number` gets the index of the one given */
    int (*parse)(const char *text, void *value, struct error *err);
    void *value;
};

#define OPTION(...) ((struct cli_option){__VA_ARGS__})
#define NUMBER_OPTION(name, place, least, most) OPTION(name, .number = (place), least, most)

/* Takes the options, and leaves `optind` at the first operand. */
#define parse_options(argc, argv, err, ...)                                                        \
    parse_option_table(argc, argv, (const struct cli_option[]){__VA_ARGS__, {0}}, err)
int parse_option_table(int argc, char **argv, const struct cli_option *options, struct error *err);
int parse_whole_number(const char *option, const char *text, int32_t low, int32_t high,
                       int32_t *value, struct error *err);
/* Returns the index of `text` among `names`, which end with NULL; or -1. */
int parse_choice(const char *option, const char *text, const char *const *names, struct error *err);
/* Checks the number of operands that are left after the options. */
int expect_operands(int argc, char **argv, int count, const char *names, struct error *err);

/* After this, SIGINT and SIGTERM only set interruption() to their number. */
void catch_interruptions(void);
int interruption(void);
/* Ends the process by a signal that was caught, so that a calling shell stops its script too. */
void raise_interruption(void);

#endif
