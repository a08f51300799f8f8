#include "exchange/lang_phones.h"

#include "base/files/file.h"
#include "graph/topology.h"

#include <stdlib.h>

void lang_phones_free(struct lang_phones *phones)
{
    symbols_free(&phones->names);
    free(phones->numbers);
}

/* Takes over `name`. */
static int add_name(struct lang_phones *phones, int32_t label, char *name, struct error *err)
{
    int32_t expected = phones->names.count;
    phones->numbers[label] = symbols_add(&phones->names, name);
    int status =
        phones->numbers[label] == expected
            ? 0
            : fail(err, FAULT_INPUT,
                   "phones.txt would have '%s' twice; rename that phone in the lexicon", name);
    free(name);
    return status;
}

int lang_phones_number(struct lang_phones *phones, const struct lexicon *lexicon,
                       const struct arc_list *l, bool positions, struct error *err)
{
    static const char *const SUFFIXES[PLACE_COUNT] = {"", "_B", "_E", "_I", "_S"};
    int32_t first_disambig = disambiguation_label(lexicon->phones.count, 0);
    int32_t last = first_disambig;
    for (size_t i = 0; i < l->arc_count; i++)
        last = MAX(last, l->arcs[i].input);
    SCOPED_FREE bool *used = mem_alloc((size_t)last + 1, sizeof *used);
    for (size_t i = 0; i < l->arc_count; i++)
        used[l->arcs[i].input] = true;
    phones->numbers = mem_alloc((size_t)last + 1, sizeof *phones->numbers);
    int status = add_name(phones, 0, mem_strdup("<eps>"), err);
    for (int32_t phone = 0; phone < lexicon->phones.count; phone++) {
        bool is_speech = phone >= lexicon->first_speech_phone;
        bool wanted = phone == PHONE_SILENCE || phones->is_of_model;
        for (enum place place = 0; place < PLACE_COUNT; place++)
            wanted |= used[phone_label(phone, place)];
        for (enum place place = 0; place < (positions ? PLACE_COUNT : 1) && wanted && status == 0;
             place++) {
            if (place != PLACE_GAP || !is_speech || phones->is_of_model ||
                used[phone_label(phone, place)])
                status = add_name(phones, phone_label(phone, place),
                                  mem_printf("%s%s", lexicon->phones.names[phone], SUFFIXES[place]),
                                  err);
        }
        phones->first_speech = is_speech ? phones->first_speech : phones->names.count;
    }
    phones->first_disambig = phones->names.count;
    for (int32_t label = first_disambig; label <= last && status == 0; label++)
        status = add_name(phones, label, mem_printf("#%d", label - first_disambig), err);
    return status;
}

/* Each list is kept by name, in NAME.txt, and by number, in NAME.int. */
struct list {
    struct buffer names, numbers;
};

static void list_text(struct list *list, const char *text)
{
    buffer_add_text(&list->names, text);
    buffer_add_text(&list->numbers, text);
}

static void list_phone(struct list *list, const struct lang_phones *phones, int32_t number)
{
    if (number == 0)
        return;
    if (list->names.size > 0 && list->names.data[list->names.size - 1] != '\n')
        list_text(list, " ");
    buffer_add_text(&list->names, phones->names.names[number]);
    buffer_printf(&list->numbers, "%d", number);
}

static void list_end_line(struct list *list)
{
    if (list->names.size > 0 && list->names.data[list->names.size - 1] != '\n')
        list_text(list, "\n");
}

static void list_write(struct list *list, const char *name, struct folder_files *files)
{
    folder_write(files, path_printf("phones/%s.txt", name).text, &list->names);
    folder_write(files, path_printf("phones/%s.int", name).text, &list->numbers);
}

static void write_range(const struct lang_phones *phones, const char *name, int32_t first,
                        int32_t end, struct folder_files *files)
{
    struct list list = {0};
    struct buffer colons = {0};
    for (int32_t number = first; number < end; number++) {
        list_phone(&list, phones, number);
        list_end_line(&list);
        buffer_printf(&colons, "%d%s", number, number + 1 < end ? ":" : "\n");
    }
    list_write(&list, name, files);
    folder_write(files, path_printf("phones/%s.csl", name).text, &colons);
}

static void write_sets(const struct lang_phones *phones, int32_t phone_count, const char *name,
                       const char *prefix, struct folder_files *files)
{
    struct list list = {0};
    for (int32_t phone = 0; phone < phone_count; phone++) {
        const int32_t *numbers = phones->numbers + phone_label(phone, PLACE_GAP);
        list_text(&list, numbers[PLACE_GAP] || numbers[PLACE_BEGIN] ? prefix : "");
        for (enum place place = 0; place < PLACE_COUNT; place++)
            list_phone(&list, phones, numbers[place]);
        list_end_line(&list);
    }
    list_write(&list, name, files);
}

/* One question for each place, among the phones of speech and then among the others. */
static void write_questions(const struct lang_phones *phones, const struct lexicon *lexicon,
                            bool positions, struct folder_files *files)
{
    struct list list = {0};
    const int32_t ranges[2][2] = {{lexicon->first_speech_phone, lexicon->phones.count},
                                  {0, lexicon->first_speech_phone}};
    for (size_t i = 0; i < COUNT_OF(ranges) && positions; i++) {
        for (enum place place = 0; place < PLACE_COUNT; place++) {
            for (int32_t phone = ranges[i][0]; phone < ranges[i][1]; phone++)
                list_phone(&list, phones, phones->numbers[phone_label(phone, place)]);
            list_end_line(&list);
        }
    }
    list_write(&list, "extra_questions", files);
}

static void write_boundaries(const struct lang_phones *phones, int32_t phone_count,
                             struct folder_files *files)
{
    static const char *const KINDS[PLACE_COUNT] = {" nonword\n", " begin\n", " end\n",
                                                   " internal\n", " singleton\n"};
    struct list list = {0};
    for (int32_t label = 1; label < disambiguation_label(phone_count, 0); label++) {
        list_phone(&list, phones, phones->numbers[label]);
        list_text(&list, phones->numbers[label] ? KINDS[label_place(label)] : "");
    }
    list_write(&list, "word_boundary", files);
}

static void add_topology(struct buffer *out, int32_t first, int32_t end,
                         const struct topology *topology)
{
    if (first >= end)
        return;
    buffer_add_text(out, "<TopologyEntry>\n<ForPhones>\n");
    for (int32_t number = first; number < end; number++)
        buffer_printf(out, "%d%s", number, number + 1 < end ? " " : "\n</ForPhones>\n");
    topology_write_kaldi(topology, out);
    buffer_add_text(out, "</TopologyEntry>\n");
}

void lang_phones_write(const struct lang_phones *phones, const struct lexicon *lexicon,
                       bool positions, struct folder_files *files)
{
    struct buffer text = {0};
    for (int32_t i = 0; i < phones->names.count; i++)
        buffer_printf(&text, "%s %d\n", phones->names.names[i], i);
    folder_write(files, "phones.txt", &text);
    buffer_add_text(&text, "<Topology>\n");
    if (phones->is_of_model) {
        add_topology(&text, 1, phones->first_disambig, &TOPOLOGY_LFMMI);
    } else {
        add_topology(&text, phones->first_speech, phones->first_disambig, &TOPOLOGY_KALDI_SPEECH);
        add_topology(&text, 1, phones->first_speech, &TOPOLOGY_KALDI_SILENCE);
    }
    buffer_add_text(&text, "</Topology>\n");
    folder_write(files, "topo", &text);
    buffer_printf(&text, "%d\n", phones->first_disambig);
    folder_write(files, "phones/wdisambig_phones.int", &text);
    write_range(phones, "optional_silence", 1, 2, files);
    write_range(phones, "silence", 1, phones->first_speech, files);
    write_range(phones, "context_indep", 1, phones->first_speech, files);
    write_range(phones, "nonsilence", phones->first_speech, phones->first_disambig, files);
    write_range(phones, "disambig", phones->first_disambig, phones->names.count, files);
    write_sets(phones, lexicon->phones.count, "sets", "", files);
    write_sets(phones, lexicon->phones.count, "roots", "shared split", files);
    write_questions(phones, lexicon, positions, files);
    if (positions)
        write_boundaries(phones, lexicon->phones.count, files);
}
