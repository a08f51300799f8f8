#include "cli/cmd/cmd_call.h"

#include "base/files/file.h"
#include "base/system/host.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "schemas/wire/shell.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { ATTEMPTS = 3, MEGABYTES = 100 };

/* NAME=FIRST:LAST or NAME=NUMBER. Returns 1 if the word is not of that form. */
static int parse_array(const char *word, json_t *request, struct error *err)
{
    size_t length = 0;
    while (word[length] == '_' || isalpha((unsigned char)word[length]) ||
           (length > 0 && isdigit((unsigned char)word[length])))
        length++;
    const char *numbers = word + length + 1;
    if (length == 0 || word[length] != '=' || !isdigit((unsigned char)*numbers) ||
        numbers[strspn(numbers, "0123456789:")])
        return 1;
    char *end = NULL;
    long long first = strtoll(numbers, &end, 10);
    long long last = *end == ':' ? strtoll(end + 1, &end, 10) : first;
    if (*end || first < 1 || last < first || last - first >= SHELL_TASKS_MAX ||
        last > INT32_MAX - SHELL_TASKS_MAX)
        return fail(err, FAULT_INPUT,
                    "the range in %s must rise from 1 or more, with at most %d tasks", word,
                    SHELL_TASKS_MAX);
    json_object_set_new(request, "name", json_stringn(word, length));
    json_set_int(request, "first", first);
    json_set_int(request, "tasks", last - first + 1);
    return 0;
}

/* "4G", "500M" or "1.5g". */
static int64_t parse_megabytes(const char *text)
{
    char *unit = NULL;
    double amount = strtod(text, &unit);
    int letter = toupper((unsigned char)*unit);
    amount *= letter == 'T' ? 1 << 20 : letter == 'G' ? 1 << 10 : letter == 'K' ? 1e-3 : 1;
    return amount >= 1 && amount < INT32_MAX ? llround(amount) : MEGABYTES;
}

/* Options of other queues are passed over, as run.pl does. */
static int take_option(const char *name, const char *value, struct cmd_call *call,
                       struct error *err)
{
    static const struct {
        const char *option, *key;
        int32_t low, high;
    } counts[] = {
        {"--gpu", "gpus", 0, INT16_MAX},      {"--num-threads", "threads", 0, INT16_MAX},
        {"-pe", "threads", 0, INT16_MAX},     {"--max-jobs-run", "running_max", 1, INT32_MAX},
        {"-tc", "running_max", 1, INT32_MAX}, {"--attempts", "attempts", 1, SHELL_ATTEMPTS_MAX}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int32_t number = 0;
        struct error ignored;
        if (strcmp(name, counts[i].option) != 0)
            continue;
        /* Grid Engine's -pe may have a range. */
        if (parse_whole_number(name, value, counts[i].low, counts[i].high, &number,
                               name[1] == 'p' ? &ignored : err))
            return name[1] == 'p' ? 0 : -1;
        /* A script's own limit and the one in $cmd both hold. */
        int32_t limit = strcmp(counts[i].key, "running_max") == 0
                            ? json_get_int(call->request, "running_max")
                            : 0;
        json_set_int(call->request, counts[i].key, limit ? MIN(limit, number) : number);
    }
    if (strcmp(name, "--mem") == 0)
        json_set_int(call->request, "megabytes", parse_megabytes(value));
    call->coordinator = strcmp(name, "--coordinator") == 0 ? value : call->coordinator;
    call->key = strcmp(name, "--key") == 0 ? value : call->key;
    if (strcmp(name, "--pick") != 0)
        return 0;
    call->pick =
        parse_choice(name, value, (const char *[]){"all", "failed", "incomplete", NULL}, err);
    return call->pick < 0 ? -1 : 0;
}

/* Returns the index of LOG, or -1. */
static int parse_queue_options(int argc, char **argv, struct cmd_call *call, struct error *err)
{
    for (int at = 1; at < argc; at++) {
        char *word = argv[at];
        char *equals = strchr(word, '=');
        int values = strcmp(word, "-V") == 0 ? 0 : strcmp(word, "-pe") == 0 ? 2 : 1;
        int status = 0;
        if (*word != '-') {
            status =
                json_object_get(call->request, "name") ? 1 : parse_array(word, call->request, err);
        } else if (word[1] == '-' && equals) {
            *equals = '\0';
            status = take_option(word, equals + 1, call, err);
        } else {
            at += values;
            status = at < argc ? take_option(word, argv[at], call, err) : 0;
        }
        if (status != 0)
            return status < 0 ? -1 : at;
    }
    return argc;
}

static void add_word(struct buffer *command, const char *word)
{
    const char *quote = *word && !strpbrk(word, " \t\n\r\f\v") ? ""
                        : strchr(word, '"')                    ? "'"
                                                               : "\"";
    buffer_printf(command, "%s%s%s ", quote, word, quote);
}

int cmd_call_parse(int argc, char **argv, struct cmd_call *call, struct error *err)
{
    *call = (struct cmd_call){.request = json_pack("{s:i,s:i,s:i,s:i}", "first", 1, "tasks", 1,
                                                   "attempts", ATTEMPTS, "megabytes", MEGABYTES)};
    json_t *request = call->request;
    int log = parse_queue_options(argc, argv, call, err);
    if (log < 0)
        return -1;
    if (argc - log < 2)
        return fail(err, FAULT_INPUT, "give a LOG and a COMMAND; see 'drover cmd --help'");
    if (json_get_int(request, "tasks") > 1 && !strstr(argv[log], json_get_text(request, "name")))
        return fail(err, FAULT_INPUT, "the tasks would share the log %s; put %s in its name",
                    argv[log], json_get_text(request, "name"));
    SCOPED(buffer_free) struct buffer command = {0};
    for (int at = log + 1; at < argc; at++)
        add_word(&command, argv[at]);
    struct file_path folder = path_absolute(NULL, ".");
    json_object_set_new(request, "nonce", json_sprintf("%016" PRIx64, host_random()));
    /* These stay bytes, which only this host can take if they are not UTF-8. */
    const char *texts[][2] = {
        {"command", buffer_text(&command)}, {"log", argv[log]}, {"folder", folder.text}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        json_object_set_new(request, texts[i][0], json_string_nocheck(texts[i][1]));
        call->is_local |= !text_is_valid(texts[i][1]);
    }
    return 0;
}
