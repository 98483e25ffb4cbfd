#include "store/answers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "core/value_text.h"

#define NO_VALUE UINT32_MAX

static void add_text(fr_buffer *out, const fr_vector *vector, size_t row);

static void add_quoted(fr_buffer *out, fr_bytes text) {
    fr_buffer_char(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'' || text.data[i] == '\\') fr_buffer_char(out, '\\');
        fr_buffer_char(out, text.data[i]);
    }
    fr_buffer_char(out, '\'');
}

static void add_part(fr_buffer *out, const fr_vector *vector, size_t row) {
    if (vector->states[row] != FR_VALUE_SET) {
        fr_buffer_text(out, "NULL");
    } else if (vector->children) {
        add_text(out, vector, row);
    } else {
        fr_buffer text = {0};
        add_text(&text, vector, row);
        add_quoted(out, (fr_bytes){text.data, text.size});
        fr_buffer_free(&text);
    }
}

static void add_items(fr_buffer *out, const fr_vector *vector, size_t row) {
    bool is_map = vector->type->kind == FR_DATA_MAP;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    fr_buffer_char(out, is_map ? '{' : '[');
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (item > span.offset) fr_buffer_char(out, ',');
        add_part(out, vector->children, item);
        if (!is_map) continue;
        fr_buffer_char(out, '=');
        add_part(out, vector->children + 1, item);
    }
    fr_buffer_char(out, is_map ? '}' : ']');
}

static void add_fields(fr_buffer *out, const fr_vector *vector, size_t row) {
    for (size_t i = 0; i < vector->type->child_count; i++) {
        const char *name = vector->type->children[i].name;
        fr_buffer_char(out, i == 0 ? '{' : ',');
        add_quoted(out, (fr_bytes){name, strlen(name)});
        fr_buffer_char(out, ':');
        add_part(out, &vector->children[i], row);
    }
    fr_buffer_char(out, '}');
}

static void add_text(fr_buffer *out, const fr_vector *vector, size_t row) {
    switch (vector->type->kind) {
    case FR_DATA_ARRAY:
    case FR_DATA_MAP: add_items(out, vector, row); break;
    case FR_DATA_ROW: add_fields(out, vector, row); break;
    case FR_DATA_BYTES: {
        fr_bytes bytes = fr_vector_string(vector, row);
        for (size_t i = 0; i < bytes.size; i++)
            fr_buffer_printf(out, "\\x%02X", (uint8_t)bytes.data[i]);
        break;
    }
    case FR_DATA_INTERVAL: {
        fr_interval interval = FR_VECTOR_GET(vector, fr_interval, row);
        fr_buffer_printf(out, "%" PRId32 " months %" PRId32 " days %" PRId64 " microseconds",
                         interval.months, interval.days, interval.micros);
        break;
    }
    default: fr_buffer_value(out, vector, row);
    }
}

void fr_answer_add_cell(fr_buffer *answer, const fr_vector *vector, size_t row) {
    uint32_t size = NO_VALUE;
    fr_buffer_add(answer, &size, sizeof size);
    if (vector->states[row] != FR_VALUE_SET) return;
    size_t start = answer->size;
    add_text(answer, vector, row);
    size = (uint32_t)(answer->size - start);
    memcpy(answer->data + start - sizeof size, &size, sizeof size);
}

fr_bytes fr_answer_take_cell(fr_bytes *answer) {
    uint32_t size = 0;
    memcpy(&size, answer->data, sizeof size);
    fr_bytes cell = size == NO_VALUE ? (fr_bytes){0} : (fr_bytes){answer->data + sizeof size, size};
    answer->data += sizeof size + cell.size;
    answer->size -= sizeof size + cell.size;
    return cell;
}

void fr_answer_key(fr_buffer *key, const fr_schema *key_schema, const fr_batch *batch, size_t row) {
    fr_buffer_clear(key);
    for (size_t i = 0; i < key_schema->count; i++) {
        const char *name = key_schema->columns[i].name;
        const fr_vector *column = batch->columns;
        while (!fr_text_equal(column->type->name, name)) column++;
        fr_buffer_add(key, name, strlen(name) + 1);
        fr_answer_add_cell(key, column, row);
    }
}

static fr_answer **bucket_of(const fr_answers *answers, uint64_t hash) {
    return &answers->buckets[(hash ^ hash >> 32) % answers->bucket_count];
}

static void leave_order(fr_answers *answers, fr_answer *answer) {
    *(answer->older ? &answer->older->newer : &answers->oldest) = answer->newer;
    *(answer->newer ? &answer->newer->older : &answers->newest) = answer->older;
}

static void make_newest(fr_answers *answers, fr_answer *answer) {
    answer->older = answers->newest;
    answer->newer = NULL;
    *(answer->older ? &answer->older->newer : &answers->oldest) = answer;
    answers->newest = answer;
}

static void enter_bucket(const fr_answers *answers, fr_answer *answer) {
    fr_answer **bucket = bucket_of(answers, answer->hash);
    answer->next_in_bucket = *bucket;
    *bucket = answer;
}

fr_answer *fr_answers_find(fr_answers *answers, const fr_buffer *key) {
    if (answers->count == 0) return NULL;
    fr_answer *found = *bucket_of(answers, fr_hash(FR_HASH_START, key->data, key->size));
    while (found && (found->key_size != key->size || memcmp(found->key, key->data, key->size) != 0))
        found = found->next_in_bucket;
    if (!found) return NULL;
    leave_order(answers, found);
    make_newest(answers, found);
    return found;
}

fr_answer *fr_answers_add(fr_answers *answers, const fr_buffer *key) {
    fr_answer *answer = fr_answers_find(answers, key);
    if (answer) return answer;
    if (answers->count++ == answers->bucket_count) {
        free(answers->buckets);
        answers->bucket_count = 2 * answers->count + 61;
        answers->buckets = fr_alloc(answers->bucket_count, sizeof *answers->buckets);
        for (fr_answer *each = answers->oldest; each; each = each->newer)
            enter_bucket(answers, each);
    }
    answer = fr_alloc(1, sizeof *answer + key->size);
    answer->hash = fr_hash(FR_HASH_START, key->data, key->size);
    answer->key_size = key->size;
    memcpy(answer->key, key->data, key->size);
    enter_bucket(answers, answer);
    make_newest(answers, answer);
    return answer;
}

void fr_answers_remove(fr_answers *answers, fr_answer *answer) {
    fr_answer **link = bucket_of(answers, answer->hash);
    while (*link != answer) link = &(*link)->next_in_bucket;
    *link = answer->next_in_bucket;
    leave_order(answers, answer);
    answers->count--;
    fr_buffer_free(&answer->cells);
    free(answer);
}

void fr_answers_free(fr_answers *answers) {
    for (fr_answer *each = answers->oldest, *next = NULL; each; each = next) {
        next = each->newer;
        fr_buffer_free(&each->cells);
        free(each);
    }
    free(answers->buckets);
    *answers = (fr_answers){0};
}
