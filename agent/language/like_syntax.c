#include "language/like_syntax.h"

const char *fr_like_part_name(fr_like_part part) {
    static const char *const names[FR_LIKE_PARTS] = {"GENERATED",    "METADATA",    "OPTIONS",
                                                     "WATERMARKS",   "CONSTRAINTS", "PARTITIONS",
                                                     "DISTRIBUTION", "DEFAULTS",    "COMMENTS"};
    return names[part];
}

static bool accept_way(fr_parser *parser, fr_like_way *way) {
    static const char *const words[] = {"INCLUDING|, INCLUDING", "EXCLUDING|, EXCLUDING",
                                        "OVERWRITING|, OVERWRITING"};
    for (*way = 0; *way < FR_COUNT(words); (*way)++)
        if (fr_accept(parser, words[*way])) return true;
    return false;
}

/* A part that is named beats ALL, whichever comes first. */
static void read_ways(fr_parser *parser, fr_like_syntax *like) {
    bool named[FR_LIKE_PARTS] = {false};
    for (fr_like_way way; accept_way(parser, &way);) {
        bool overwrites = way == FR_LIKE_OVERWRITING;
        if (!overwrites && fr_accept(parser, "ALL")) {
            for (fr_like_part part = 0; part < FR_LIKE_PARTS; part++)
                if (!named[part]) like->ways[part] = way;
            continue;
        }
        fr_like_part part = 0, end = overwrites ? FR_LIKE_CONSTRAINTS : FR_LIKE_PARTS;
        while (part < end && !fr_accept(parser, fr_like_part_name(part))) part++;
        if (part == end) {
            fr_parse_unexpected(parser, NULL);
            return;
        }
        named[part] = true;
        like->ways[part] = way;
    }
}

bool fr_accept_like(fr_parser *parser, fr_like_syntax *like) {
    if (like->base.name || !fr_accept(parser, "LIKE")) return false;
    like->base = fr_parse_qualified(parser, "a table's name");
    like->ways[FR_LIKE_OPTIONS] = FR_LIKE_OVERWRITING;
    bool bracketed = fr_accept(parser, "(");
    read_ways(parser, like);
    if (bracketed) fr_expect(parser, ")");
    return true;
}
