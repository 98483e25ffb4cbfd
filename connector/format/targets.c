#include "format/targets.h"

#include "core/error.h"
#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static unsigned char folded(char byte) {
    return (unsigned char)(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
}

static size_t first_slot(const fr_targets *targets, fr_bytes name) {
    uint32_t hash = 0;
    for (size_t at = 0; at < name.size; at++) hash = hash * 31 + folded(name.data[at]);
    return (hash * UINT32_C(2654435761) >> 8) & targets->slot_mask;
}

static fr_targets start(fr_arena *arena, size_t most) {
    size_t slots = 8;
    while (slots < most * 4) slots *= 2;
    return (fr_targets){.items = fr_arena_alloc(arena, most, sizeof(fr_target)),
                        .slots = fr_arena_alloc(arena, slots, sizeof(uint32_t)),
                        .slot_mask = slots - 1};
}

static void add(fr_targets *targets, const char *name, size_t index, const fr_data_type *type) {
    fr_target target = {{name, strlen(name)}, index, type};
    size_t slot = first_slot(targets, target.name);
    while (targets->slots[slot]) slot = (slot + 1) & targets->slot_mask;
    targets->items[targets->count++] = target;
    targets->slots[slot] = (uint32_t)targets->count;
}

fr_targets fr_targets_of_setup(fr_arena *arena, const fr_format_setup *setup) {
    fr_targets targets = start(arena, setup->column_count);
    for (size_t i = 0; i < setup->column_count; i++) {
        const fr_format_column *column = &setup->columns[i];
        const fr_data_type *type = &setup->schema.columns[column->index];
        if (!column->metadata_key)
            add(&targets, column->name ? column->name : type->name, column->index, type);
    }
    return targets;
}

fr_targets fr_targets_of_row(fr_arena *arena, const fr_data_type *row) {
    fr_targets targets = start(arena, row->child_count);
    for (size_t i = 0; i < row->child_count; i++)
        add(&targets, row->children[i].name, i, &row->children[i]);
    return targets;
}

const fr_target *fr_targets_find(const fr_targets *targets, fr_bytes name) {
    for (size_t slot = first_slot(targets, name); targets->slots[slot];
         slot = (slot + 1) & targets->slot_mask) {
        const fr_target *target = &targets->items[targets->slots[slot] - 1];
        if (target->name.size != name.size) continue;
        size_t at = 0;
        while (at < name.size && folded(name.data[at]) == folded(target->name.data[at])) at++;
        if (at == name.size) return target;
    }
    return NULL;
}

void fr_format_notice(const fr_format_setup *setup, const char *format, ...) {
    if (!setup->notice) return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    setup->notice(setup->context, text);
}

fr_code fr_check_message_size(fr_bytes message, fr_error *err) {
    if (message.size <= FR_MOST_MESSAGE_BYTES) return FR_OK;
    return fr_fail(err, FR_E_LIMIT, NULL, "the message is longer than %zu MB",
                   FR_MOST_MESSAGE_BYTES >> 20);
}

fr_code fr_refuse_without_header(fr_error *err) {
    return fr_fail(err, FR_E_DATA, "Add the row with `freshet load` or INSERT.",
                   "a record of such a file cannot be read apart from the file's header");
}

bool fr_bytes_are_utf8(fr_bytes bytes) {
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        bits |= word;
    }
    for (; at < bytes.size; at++) bits |= (unsigned char)bytes.data[at];
    return (bits & UINT64_C(0x8080808080808080)) == 0 || fr_utf8_valid(bytes.data, bytes.size);
}
