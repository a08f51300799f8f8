#include "exchange/kaldi_data.h"

#include "corpus/labels/tiers.h"

#include <string.h>

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct data_key *)left)->key, ((const struct data_key *)right)->key);
}

/* "!" sorts before all else that a name can hold, so as a joint it is escaped in speakers. */
void data_keys_make(struct data_keys *keys, const char *joint)
{
    arena_free(&keys->names);
    for (size_t i = 0; i < keys->all.count; i++) {
        struct data_key *entry = &keys->all.items[i];
        SCOPED(buffer_free) struct buffer name = {0};
        SCOPED(buffer_free) struct buffer key = {0};
        ctm_write_id(&name, *entry->speaker ? entry->speaker : "speaker");
        for (const char *at = name.data; *at; at++)
            buffer_printf(&key, *at == '!' && *joint == '!' ? "%%%02X" : "%c", *at);
        entry->speaker_key = arena_strdup(&keys->names, buffer_text(&key));
        if (!*joint)
            buffer_clear(&key);
        buffer_add_text(&key, joint);
        ctm_write_id(&key, entry->id);
        entry->key = arena_strdup(&keys->names, key.data);
    }
    vector_sort(&keys->all, compare_keys);
}

static bool sorts_as_speakers_do(struct data_keys *keys, const char *joint)
{
    data_keys_make(keys, joint);
    const struct data_key *all = keys->all.items;
    bool is_good = true;
    for (size_t i = 1; i < keys->all.count; i++)
        is_good &= strcmp(all[i - 1].key, all[i].key) < 0 &&
                   strcmp(all[i - 1].speaker_key, all[i].speaker_key) <= 0;
    return is_good;
}

const char *data_keys_choose_joint(struct data_keys *keys)
{
    return sorts_as_speakers_do(keys, "") ? "" : sorts_as_speakers_do(keys, "-") ? "-" : "!";
}

void data_keys_add_deciding(struct data_keys *keys, struct data_keys *all)
{
    data_keys_make(all, "!");
    for (size_t i = 0; i < all->all.count; i++) {
        const struct data_key *at = &all->all.items[i];
        if (i == 0 || i + 1 == all->all.count || strcmp(at[-1].speaker_key, at[1].speaker_key) != 0)
            vector_push(&keys->all, (struct data_key){.id = at->id, .speaker = at->speaker});
    }
}

void data_keys_free(struct data_keys *keys)
{
    free(keys->all.items);
    arena_free(&keys->names);
}

/* Kaldi refuses a text with the symbols that words.txt reserves, so those are escaped. */
void data_add_lines(const struct data_key *key, const struct transcript *transcript,
                    struct buffer *text, struct buffer *utt2spk)
{
    buffer_add_text(text, key->key);
    for (int32_t i = 0; i < transcript->count; i++) {
        const char *word = transcript->tokens[i].text;
        bool is_reserved = !strcmp(word, "<s>") || !strcmp(word, "</s>") || !strcmp(word, "#0");
        buffer_printf(text, is_reserved ? " %%%02X%s" : " %c%s", *word, word + 1);
    }
    buffer_add_text(text, "\n");
    buffer_printf(utt2spk, "%s %s\n", key->key, key->speaker_key);
}

int data_write_spk2utt(FILE *utt2spk, FILE *out)
{
    SCOPED(buffer_free) struct buffer last = {0};
    SCOPED_FREE char *line = NULL;
    size_t capacity = 0;
    if (fflush(utt2spk) != 0 || ferror(utt2spk) || fseek(utt2spk, 0, SEEK_SET) != 0)
        return -1;
    while (getline(&line, &capacity, utt2spk) > 0) {
        char *rest = line;
        const char *key = strsep(&rest, " ");
        const char *speaker = rest ? strsep(&rest, "\n") : "";
        if (strcmp(speaker, buffer_text(&last)) != 0) {
            fprintf(out, "%s%s", last.size > 0 ? "\n" : "", speaker);
            buffer_clear(&last);
            buffer_add_text(&last, speaker);
        }
        fprintf(out, " %s", key);
    }
    fputs(last.size > 0 ? "\n" : "", out);
    return ferror(utt2spk) ? -1 : 0;
}

void data_write_phones(const struct symbols *phones, struct buffer *out)
{
    buffer_add_text(out, "<eps> 0\n");
    for (int32_t i = 0; i < phones->count; i++)
        buffer_printf(out, "%s %d\n", phones->names[i], i + 1);
}

static const int32_t *phone_ids(const struct alignment *alignment, struct arena *arena)
{
    int32_t *phones = arena_new(arena, int32_t, alignment->frames);
    for (int32_t t = 0, i = 0; t < alignment->frames && alignment->segment_count > 0; t++) {
        while (i + 1 < alignment->segment_count && t >= alignment->segments[i].path_end)
            i++;
        phones[t] = 1 + label_phone(alignment->segments[i].label);
    }
    return phones;
}

void data_write_object(struct buffer *out, enum data_archive archive, const struct shard *shard,
                       const struct utterance *u, enum matrix_form form)
{
    struct arena scratch = {0};
    int32_t frames = (int32_t)squeeze_place(u->squeeze, u->frames);
    if (archive == ARCHIVE_MFCC)
        matrix_write(out,
                     squeeze_restore(u->squeeze, u->mfcc, u->merged_mfcc,
                                     (size_t)shard->cepstra * sizeof(float), &scratch),
                     frames, shard->cepstra, form);
    else if (archive == ARCHIVE_FBANK)
        matrix_write(out,
                     squeeze_restore(u->squeeze, u->fbank, u->merged_fbank,
                                     (size_t)shard->fbank_bins * sizeof(float), &scratch),
                     frames, shard->fbank_bins, form);
    else
        integers_write(out,
                       squeeze_restore(u->squeeze,
                                       archive == ARCHIVE_PDFS ? u->alignment.pdfs
                                                               : phone_ids(&u->alignment, &scratch),
                                       NULL, sizeof(int32_t), &scratch),
                       frames, form);
    arena_free(&scratch);
}
