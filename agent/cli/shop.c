#include "cli/shop.h"

#include <inttypes.h>
#include <string.h>

enum { USERS = 20000, ITEMS_IN_CATEGORY = 1000, BROKEN_EVERY = 500 };

static const struct {
    const char *name;
    int64_t usual_cents;
} categories[] = {
    {"fashion", 4500}, {"electronics", 19000}, {"grocery", 1200}, {"books", 1600},
    {"home", 6500},    {"beauty", 2200},       {"sports", 5500},  {"toys", 2800},
};

typedef struct event {
    int64_t id, user, item, cents; /* a guest has no user, and only a purchase has cents */
    const char *category, *type;
    fr_micros time;
} event;

/* SplitMix64, as a fraction below 1. */
static double draw(fr_shop *shop) {
    uint64_t bits = shop->random += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* Below `count`, with low numbers far more often: a few users and items get most of the traffic. */
static int64_t draw_popular(fr_shop *shop, int64_t count) {
    double fraction = draw(shop);
    return (int64_t)(fraction * fraction * (double)count);
}

static event draw_event(fr_shop *shop, fr_micros now) {
    static const char *const spellings[][2] = {
        {"view", "View"}, {"favorite", "FAVORITE"}, {"cart", " cart"}, {"purchase", "Purchase "}};
    double depth = draw(shop);
    size_t action = (size_t)(depth > 0.80) + (depth > 0.85) + (depth > 0.96);
    int64_t category = draw_popular(shop, FR_COUNT(categories));
    int64_t item = draw_popular(shop, ITEMS_IN_CATEGORY);
    event out = {.id = shop->next_event_id++,
                 .item = (category + 1) * ITEMS_IN_CATEGORY + item,
                 .category = categories[category].name,
                 .type = spellings[action][draw(shop) < 0.05], /* old clients spell it their way */
                 .time = now};
    if (draw(shop) > 0.02) out.user = 1 + draw_popular(shop, USERS);
    if (action + 1 == FR_COUNT(spellings))
        out.cents = categories[category].usual_cents * (50 + item * 37 % 100) / 10000 * 100 + 99;
    /* A phone that was offline reports its events minutes late. */
    if (draw(shop) < 0.01) out.time -= (fr_micros)(draw(shop) * 3 * FR_MINUTE);
    return out;
}

static void write_json(fr_buffer *out, const event *made, bool broken) {
    int fault = broken ? (int)(made->id / BROKEN_EVERY % 3) : -1;
    fr_buffer_printf(out, "{\"event_id\":%" PRId64 ",\"user_id\":", made->id);
    if (fault == 0)
        fr_buffer_text(out, "\"unknown\"");
    else if (made->user)
        fr_buffer_printf(out, "%" PRId64, made->user);
    else
        fr_buffer_text(out, "null");
    fr_buffer_printf(out, ",\"item_id\":%" PRId64 ",\"category\":\"%s\",\"event_type\":\"%s\"",
                     made->item, made->category, made->type);
    if (made->cents)
        fr_buffer_printf(out, ",\"amount\":%" PRId64 ".%02" PRId64, made->cents / 100,
                         made->cents % 100);
    if (fault == 1) return; /* cut short */
    fr_buffer_printf(out, ",\"event_time\":\"%s\"}",
                     fault == 2 ? "a moment ago" : fr_format_instant(made->time).text);
}

/* Avro's zig-zag encoding of a number that is not negative. */
static void write_long(fr_buffer *out, int64_t value) {
    uint64_t bits = (uint64_t)value << 1;
    for (; bits >= 0x80; bits >>= 7) fr_buffer_char(out, (char)(bits | 0x80));
    fr_buffer_char(out, (char)bits);
}

/* Every field is a union with null first. Returns `present`, for the caller to write the value. */
static bool write_branch(fr_buffer *out, bool present) {
    write_long(out, present);
    return present;
}

static void write_bytes(fr_buffer *out, const char *bytes, size_t size) {
    write_long(out, (int64_t)size);
    fr_buffer_add(out, bytes, size);
}

static void write_avro(fr_buffer *out, const event *made, bool broken) {
    const int64_t numbers[] = {made->id, made->user, made->item};
    const char *const texts[] = {made->category, made->type};
    const char cents[] = {(char)(made->cents >> 16), (char)(made->cents >> 8), (char)made->cents};
    for (size_t i = 0; i < FR_COUNT(numbers); i++)
        if (write_branch(out, numbers[i] != 0)) write_long(out, numbers[i]);
    for (size_t i = 0; i < FR_COUNT(texts); i++)
        if (write_branch(out, true)) write_bytes(out, texts[i], strlen(texts[i]));
    if (write_branch(out, made->cents != 0)) write_bytes(out, cents, sizeof cents);
    if (write_branch(out, true) && !broken) write_long(out, made->time / FR_MILLISECOND);
}

fr_shop fr_shop_open(bool avro, fr_micros now) {
    return (fr_shop){.avro = avro, .random = (uint64_t)now, .next_event_id = now};
}

bool fr_shop_next(fr_shop *shop, fr_micros now, fr_buffer *key, fr_buffer *value) {
    event made = draw_event(shop, now);
    bool broken = made.id % BROKEN_EVERY == 0;
    fr_buffer_clear(key);
    fr_buffer_clear(value);
    fr_buffer_printf(key, "%" PRId64, made.user ? made.user : made.id);
    (shop->avro ? write_avro : write_json)(value, &made, broken);
    return !broken;
}
