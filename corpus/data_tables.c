#include "corpus/data_tables.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/text.h"

const char *const DATA_TABLE_NAMES[DATA_TABLE_COUNT] = {"wav.scp", "segments", "feats.scp",
                                                        "text",    "utt2spk",  "frame_shift"};

struct reading {
    struct data_tables *tables;
    struct row_choice *rows;
    enum data_table table; /* that is being read */
    struct symbols wanted; /* utterances and recordings, besides those in range by their own id */
    struct buffer fields;
};

bool data_table_exists(const char *folder, enum data_table table)
{
    struct input_info info;
    return input_inspect(path_printf("%s/%s", folder, DATA_TABLE_NAMES[table]).text, &info) == 0 &&
           !info.is_folder;
}

void data_tables_find(struct data_tables *tables, const struct corpus_options *options,
                      struct arena *arena)
{
    struct listing *of = tables->of;
    for (enum data_table table = 0; table < DATA_TABLE_COUNT; table++) {
        if (data_table_exists(options->folder, table))
            of[table].path = arena_printf(arena, "%s/%s", options->folder, DATA_TABLE_NAMES[table]);
    }
    bool has_audio = of[RECORDINGS].path && !(options->prefers_features && of[FEATURES].path);
    tables->listed_in = !has_audio ? FEATURES : of[SEGMENTS].path ? SEGMENTS : RECORDINGS;
}

int data_table_scan(const struct data_tables *tables, enum data_table table, const json_t *recipe,
                    listing_taker *take, void *context, struct error *err)
{
    const char *path = tables->of[table].path;
    struct input_info info;
    /* A pipe has no size either, and would never end. */
    if (!path || (input_inspect(path, &info) == 0 && info.bytes == 0))
        return 0;
    /* Paths are bytes, whatever the encoding of the text. */
    return listing_scan(path, table == TEXT ? json_get_text(recipe, "input.encoding") : "", take,
                        context, err);
}

static void want_by_speaker(void *context, const char *key, const char *value, int32_t line)
{
    struct reading *r = context;
    (void)line;
    if (row_choice_holds(r->rows, r->table == SPEAKERS ? value : "", key))
        symbols_add(&r->wanted, key);
}

/* Counts each row that the line may give, and returns whether this listing needs the line. */
static bool is_needed(struct reading *r, const char *key, const char *value)
{
    const struct data_tables *t = r->tables;
    bool is_recording = r->table == RECORDINGS && t->listed_in == SEGMENTS;
    const char *unknown_speaker = t->of[SPEAKERS].path && !is_recording ? key : "";
    if (r->table == SPEAKERS)
        row_choice_takes(r->rows, value, key);
    else if (r->table != TEXT ||
             (!row_choice_overflowed(r->rows) && !listing_find(&t->of[t->listed_in], key)))
        row_choice_takes(r->rows, unknown_speaker, key);
    if (row_choice_overflowed(r->rows))
        return r->table == FEATURES && t->of[FEATURES].entries.count < DATA_FEATURES_JUDGED;
    return row_choice_holds(r->rows, unknown_speaker, key) || symbols_find(&r->wanted, key) >= 0;
}

static void take_line(void *context, const char *key, const char *value, int32_t line)
{
    struct reading *r = context;
    struct data_tables *t = r->tables;
    bool is_kept = is_needed(r, key, value);
    if (is_kept)
        listing_add(&t->of[r->table], key, value, line);
    if (r->table == RECORDINGS) {
        t->first_line = t->recordings++ ? t->first_line : line;
        t->commands += rxfilename_is_command(value);
    } else if (r->table == SEGMENTS) {
        buffer_clear(&r->fields);
        buffer_add_text(&r->fields, value);
        const char *recording = text_next_field(&(char *){r->fields.data});
        if (recording && is_kept)
            symbols_add(&r->wanted, recording);
        if (recording && symbols_find(&r->wanted, recording) >= 0)
            symbols_add(&t->segmented, recording);
    }
}

static int read_table(struct reading *r, enum data_table table, listing_taker *take,
                      const json_t *recipe, struct error *err)
{
    r->table = table;
    return data_table_scan(r->tables, table, recipe, take, r, err);
}

int data_tables_read(struct data_tables *tables, const struct corpus_options *options,
                     struct error *err)
{
    const json_t *recipe = options->recipe;
    struct reading r = {tables, .rows = options->rows};
    bool is_ranged = !row_choice_is_whole(r.rows);
    bool has_segments = tables->listed_in == SEGMENTS;
    bool failed =
        (is_ranged && read_table(&r, SPEAKERS, want_by_speaker, recipe, err)) ||
        (is_ranged && has_segments && read_table(&r, RECORDINGS, want_by_speaker, recipe, err)) ||
        read_table(&r, tables->listed_in, take_line, recipe, err) ||
        read_table(&r, TEXT, take_line, recipe, err) ||
        read_table(&r, SPEAKERS, take_line, recipe, err) ||
        (has_segments && read_table(&r, RECORDINGS, take_line, recipe, err)) ||
        data_table_scan(tables, SHIFT, recipe, listing_add, &tables->of[SHIFT], err);
    symbols_free(&r.wanted);
    buffer_free(&r.fields);
    return failed ? -1 : 0;
}

void data_tables_free(struct data_tables *tables)
{
    for (size_t i = 0; i < DATA_TABLE_COUNT; i++)
        listing_free(&tables->of[i]);
    symbols_free(&tables->segmented);
}
