#include "corpus/row_choice.h"

bool row_choice_holds(struct row_choice *choice, const char *speaker, const char *id)
{
    if (!choice)
        return true;
    buffer_clear(&choice->key);
    buffer_add_text(&choice->key, speaker);
    buffer_add_text(&choice->key, KEY_GROUP_END);
    buffer_add_text(&choice->key, id);
    return key_range_holds(choice->range, choice->key.data);
}

bool row_choice_takes(struct row_choice *choice, const char *speaker, const char *id)
{
    bool holds = row_choice_holds(choice, speaker, id);
    if (choice && choice->rows_max)
        key_sample_add(&choice->sample, choice->key.data);
    return holds && !row_choice_overflowed(choice);
}

bool row_choice_overflowed(const struct row_choice *choice)
{
    return choice && choice->sample.count > choice->rows_max;
}

bool row_choice_is_whole(const struct row_choice *choice)
{
    return !choice || (key_range_is_whole(choice->range) && !row_choice_overflowed(choice));
}

bool row_choice_is_first(const struct row_choice *choice)
{
    return !choice || key_range_holds(choice->range, "");
}

void row_choice_free(struct row_choice *choice)
{
    key_sample_free(&choice->sample);
    buffer_free(&choice->key);
}
