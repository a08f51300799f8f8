#include "exchange/kaldi_model/phone_set.h"

#include "base/text.h"

#include <string.h>

enum { PHONES_MAX = 2000 };

static const char *const SUFFIXES[PLACE_COUNT] = {[PLACE_GAP] = "",
                                                  [PLACE_BEGIN] = "_B",
                                                  [PLACE_END] = "_E",
                                                  [PLACE_INSIDE] = "_I",
                                                  [PLACE_WHOLE] = "_S"};

/* The names that recipes give each built-in phone, in any case; the first is drover's. */
static const char *const USUAL_NAMES[PHONES_BUILT_IN][6] = {
    [PHONE_SILENCE] = {"sil", "<sil>", "silence", "pau", "sp"},
    [PHONE_NOISE] = {"nsn", "noise", "<noise>", "[noise]"},
    [PHONE_UNKNOWN] = {"spn", "unk", "<unk>", "oov", "<oov>", "gbg"}};

struct listing {
    const struct mdl_file *mdl;
    const char *file;
    struct arena arena;
    const char **names; /* [KALDI_PHONES_MAX], by id */
    /* The names without their suffixes, in the order of their ids. */
    struct symbols stems;
    VECTOR(struct phone_ids) ids;
};

static void listing_free(struct listing *l)
{
    arena_free(&l->arena);
    symbols_free(&l->stems);
    free(l->ids.items);
}

/* Disambiguation symbols and <eps> are no phones. */
static int read_phones_txt(struct listing *l, const struct model_files *files, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (model_files_read_text(files, l->file, &text, err))
        return -1;
    int number = 1;
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest)); number++) {
        const char *name = text_next_field(&line);
        const char *digits = name ? text_next_field(&line) : NULL;
        char *end = NULL;
        long id = digits ? strtol(digits, &end, 10) : 0;
        if (name && (!digits || *end || id < 0 || id >= KALDI_PHONES_MAX))
            return fail(err, FAULT_INPUT,
                        "%s:%d: a phone and its number belong here; copy it again",
                        model_files_name(files, l->file).text, number);
        if (id > 0 && (*name != '#' || mdl_file_topology(l->mdl, (int32_t)id)))
            l->names[id] = arena_strdup(&l->arena, name);
    }
    return 0;
}

/* Older MFA models have no phones.txt. Their ids are the silence phones and then those of the meta
 * file, each sorted. Whether `sp` is among them, and the positions, follow from the count. */
static void number_mfa_phones(struct listing *l, const json_t *listed)
{
    size_t count = 0;
    const char **speech =
        arena_new(&l->arena, const char *, json_array_size(listed) + json_object_size(listed));
    json_each_item (item, listed)
        speech[count++] = json_is_string(item) ? json_string_value(item) : "?";
    json_each_key (key, listed) /* a YAML set */
        speech[count++] = key;
    qsort(speech, count, sizeof *speech, compare_strings);
    size_t ids = MAX(l->mdl->topology_of.count, 1) - 1;
    bool has_positions = ids > count + 3;
    bool has_sp = ids == (has_positions ? 4 * count + 15 : count + 3);
    const char *const silence[] = {"sil", has_sp ? "sp" : "spn", "spn"};
    size_t silences = has_sp ? 3 : 2;
    for (size_t i = 0, id = 1; i < silences + count; i++) {
        int first = has_positions && i >= silences ? PLACE_BEGIN : PLACE_GAP;
        int end = has_positions ? PLACE_COUNT : PLACE_GAP + 1;
        for (int place = first; place < end && id < KALDI_PHONES_MAX; place++)
            l->names[id++] =
                arena_printf(&l->arena, "%s%s", i < silences ? silence[i] : speech[i - silences],
                             SUFFIXES[place]);
    }
}

static enum place place_of(const char *name)
{
    size_t length = strlen(name);
    for (int place = PLACE_BEGIN; length > 2 && place < PLACE_COUNT; place++) {
        if (strcmp(name + length - 2, SUFFIXES[place]) == 0)
            return (enum place)place;
    }
    return PLACE_GAP;
}

/* Phones have positions if most names end so. False unless the names are of final.mdl's ids. */
static bool gather_stems(struct listing *l, bool *has_positions)
{
    int32_t balance = 0;
    for (int32_t id = 1; id < KALDI_PHONES_MAX; id++) {
        if (!l->names[id] != !mdl_file_topology(l->mdl, id))
            return false;
        balance += !l->names[id] ? 0 : place_of(l->names[id]) == PLACE_GAP ? -1 : 1;
    }
    *has_positions = balance > 0;
    for (int32_t id = 1; id < KALDI_PHONES_MAX; id++) {
        const char *name = l->names[id];
        if (!name)
            continue;
        enum place place = *has_positions ? place_of(name) : PLACE_GAP;
        size_t length = strlen(name) - strlen(SUFFIXES[place]);
        size_t stem = (size_t)symbols_add(&l->stems, arena_strndup(&l->arena, name, length));
        if (stem == l->ids.count)
            vector_push(&l->ids, (struct phone_ids){{0}});
        if (length == 0 || l->ids.items[stem].by_place[place])
            return false;
        l->ids.items[stem].by_place[place] = id;
    }
    return l->stems.count > 0;
}

static int32_t any_id(const struct phone_ids *ids)
{
    int place = 0;
    while (place < PLACE_COUNT - 1 && !ids->by_place[place])
        place++;
    return ids->by_place[place];
}

/* -1 stands for a phone that the model lacks. */
static void add_phone(struct phone_set *set, const struct listing *l, int32_t stem,
                      const char *name)
{
    struct phone_ids ids = stem < 0 ? (struct phone_ids){{0}} : l->ids.items[stem];
    int32_t phone = symbols_add(&set->names, name);
    for (int place = 0; place < PLACE_COUNT; place++) {
        if (ids.by_place[place])
            set->labels[ids.by_place[place]] = phone_label(phone, (enum place)place);
        else if (stem >= 0)
            ids.by_place[place] = any_id(&l->ids.items[stem]);
    }
    vector_push(&set->ids, ids);
}

/* The stem that is `named`, or else has a usual name; not one that is taken already. */
static int32_t find_built_in(const struct phone_set *set, const struct listing *l,
                             const char *named)
{
    const char *const *usual = USUAL_NAMES[set->names.count];
    for (size_t i = 0; i <= COUNT_OF(*USUAL_NAMES) && (i == 0 || usual[i - 1]); i++) {
        for (int32_t stem = 0; stem < l->stems.count; stem++) {
            const char *name = l->stems.names[stem];
            if ((i == 0 ? strcmp(name, named) : strcasecmp(name, usual[i - 1])) == 0 &&
                symbols_find(&set->names, name) < 0)
                return stem;
        }
    }
    return -1;
}

/* Kaldi's recipes put the optional silence first. */
static void add_built_ins(struct phone_set *set, struct listing *l, const json_t *meta)
{
    const char *named[PHONES_BUILT_IN] = {[PHONE_SILENCE] =
                                              json_get_text(meta, "optional_silence_phone"),
                                          [PHONE_NOISE] = "",
                                          [PHONE_UNKNOWN] = json_get_text(meta, "oov_phone")};
    for (int32_t phone = 0; phone < PHONES_BUILT_IN; phone++) {
        int32_t stem = find_built_in(set, l, named[phone]);
        stem = phone == PHONE_SILENCE ? MAX(stem, 0) : stem;
        const char *name = stem >= 0 ? l->stems.names[stem] : USUAL_NAMES[phone][0];
        while (stem < 0 && symbols_find(&l->stems, name) >= 0)
            name = arena_printf(&l->arena, "%s_", name);
        add_phone(set, l, stem, name);
    }
}

/* A phone is not speech if it has the topology of silence, and most phones do not. */
static void add_others(struct phone_set *set, const struct listing *l)
{
    const struct topology *silence =
        mdl_file_topology(l->mdl, any_id(&set->ids.items[PHONE_SILENCE]));
    int32_t alike = 0;
    for (size_t stem = 0; stem < l->ids.count; stem++)
        alike += mdl_file_topology(l->mdl, any_id(&l->ids.items[stem])) == silence;
    for (int is_speech = 0; is_speech < 2; is_speech++) {
        set->first_speech_phone = set->names.count;
        for (int32_t stem = 0; stem < l->stems.count; stem++) {
            bool is_silent = 2 * alike <= l->stems.count &&
                             mdl_file_topology(l->mdl, any_id(&l->ids.items[stem])) == silence;
            if ((is_speech || is_silent) && symbols_find(&set->names, l->stems.names[stem]) < 0)
                add_phone(set, l, stem, l->stems.names[stem]);
        }
    }
}

int phone_set_read(struct phone_set *set, const struct mdl_file *mdl, const struct mfa_meta *meta,
                   const struct model_files *files, struct error *err)
{
    SCOPED(listing_free) struct listing l = {mdl, .file = "phones.txt"};
    l.names = arena_new(&l.arena, const char *, KALDI_PHONES_MAX);
    if (meta->file && !model_files_have(files, l.file)) {
        l.file = meta->file;
        number_mfa_phones(&l, json_object_get(meta->fields, "phones"));
    } else if (read_phones_txt(&l, files, err)) {
        return -1;
    }
    if (!gather_stems(&l, &set->has_positions))
        return model_files_mismatch(files, l.file, err);
    if (l.stems.count > PHONES_MAX)
        return model_files_refuse(files, l.file, "over 2,000 phones", err);
    set->labels = mem_alloc(KALDI_PHONES_MAX + 1, sizeof *set->labels);
    add_built_ins(set, &l, meta->fields);
    add_others(set, &l);
    if (set->first_speech_phone == set->names.count)
        return model_files_refuse(files, l.file, "no phones of speech", err);
    for (size_t stem = 0; stem < l.ids.count; stem++) {
        const struct phone_ids *ids = &l.ids.items[stem];
        for (const int32_t *id = ids->by_place; id < ids->by_place + PLACE_COUNT; id++) {
            if (*id && mdl_file_topology(mdl, *id) != mdl_file_topology(mdl, any_id(ids)))
                return model_files_refuse(
                    files, "final.mdl", "topologies that differ between a phone's positions", err);
        }
    }
    return 0;
}

void phone_set_free(struct phone_set *set)
{
    symbols_free(&set->names);
    free(set->ids.items);
    free(set->labels);
}
