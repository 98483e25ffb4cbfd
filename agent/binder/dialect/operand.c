/* What a rule may ask about the operands of a call. */
#include "binder/dialect/translator.h"
#include "core/text.h"

#include <string.h>

#define INTEGERS                                                                                   \
    "TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT|UTINYINT|USMALLINT|UINTEGER|UBIGINT|UHUGEINT|"
#define TIMESTAMPS "TIMESTAMP|TIMESTAMP_S|TIMESTAMP_MS|TIMESTAMP_NS|"
#define INSTANTS "TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS|"
#define CLOCKS "TIME|TIME_NS|"

static const struct {
    const char *name, *types;
} classes[] = {
    {"int", INTEGERS},
    {"tinyint", "TINYINT|"},
    {"smallint", "SMALLINT|"},
    {"integer", "INTEGER|"},
    {"bigint", "BIGINT|"},
    {"decimal", "DECIMAL|"},
    {"float", "FLOAT|DOUBLE|"},
    {"real", "FLOAT|"},
    {"double", "DOUBLE|"},
    {"number", INTEGERS "DECIMAL|FLOAT|DOUBLE|"},
    {"text", "VARCHAR|ENUM|"},
    {"binary", "BLOB|"},
    {"bool", "BOOLEAN|"},
    {"date", "DATE|"},
    {"clock", CLOCKS},
    {"timestamp", TIMESTAMPS},
    {"instant", INSTANTS},
    {"time", "DATE|" CLOCKS TIMESTAMPS INSTANTS},
    {"interval", "INTERVAL|"},
    {"json", "JSON|VARIANT|"},
    {"list", "[]|"},
    {"map", "MAP|"},
    {"struct", "STRUCT|TUPLE|"},
    {"null", ""},
};

static const fr_site *site_of(const fr_rule_call *call) {
    return (const fr_site *)call;
}

static fr_span span_of(const fr_rule_call *call, size_t operand) {
    return site_of(call)->operands.items[operand - 1];
}

static bool is_type_operand(const fr_rule_call *call, size_t operand) {
    return site_of(call)->form == FR_SITE_CAST && operand == 2;
}

const char *fr_operand_type(fr_rule_call *call, size_t operand) {
    if (operand > call->count) return "\"NULL\"";
    fr_translator *t = site_of(call)->translator;
    return is_type_operand(call, operand) ? fr_type_named(t, span_of(call, operand))
                                          : fr_type_of(t, span_of(call, operand));
}

const char *fr_operand_declared_type(fr_rule_call *call, size_t operand) {
    if (operand > call->count) return NULL;
    if (is_type_operand(call, operand)) return fr_operand_sql(call, operand);
    return fr_declared_type_of(site_of(call)->translator, span_of(call, operand));
}

const char *fr_operand_sql(const fr_rule_call *call, size_t operand) {
    if (operand > call->count) return "NULL";
    return fr_span_text(site_of(call)->translator, span_of(call, operand));
}

bool fr_operand_calls(const fr_rule_call *call, size_t operand, const char *names) {
    fr_span span = fr_span_unbracketed(span_of(call, operand));
    return fr_token_in(span.from, names) && fr_token_is(span.from + 1, "(") &&
           fr_token_past(span.from + 1) == span.to;
}

bool fr_call_has_window(const fr_rule_call *call) {
    fr_span tail = site_of(call)->tail;
    while (tail.from < tail.to && !fr_token_is(tail.from, "OVER"))
        tail.from = fr_token_past(tail.from);
    return tail.from < tail.to;
}

bool fr_call_arranges_rows(const fr_rule_call *call) {
    return site_of(call)->distinct || site_of(call)->order.from < site_of(call)->order.to;
}

/* The operand's only token, or NULL. */
static const fr_token *lone_token(const fr_rule_call *call, size_t operand) {
    if (operand > call->count) return NULL;
    fr_span span = fr_span_unbracketed(span_of(call, operand));
    return span.from + 1 == span.to ? span.from : NULL;
}

const char *fr_operand_string(const fr_rule_call *call, size_t operand) {
    const fr_token *token = lone_token(call, operand);
    return token && token->kind == FR_TOKEN_STRING ? token->text : NULL;
}

bool fr_operand_whole(const fr_rule_call *call, size_t operand, int64_t *out) {
    if (operand > call->count) return false;
    fr_span span = fr_span_unbracketed(span_of(call, operand));
    bool negative = fr_token_is(span.from, "-");
    const fr_token *number = span.from + negative;
    if (number + 1 != span.to || number->kind != FR_TOKEN_NUMBER ||
        !fr_parse_int(number->text, out))
        return false;
    if (negative) *out = -*out;
    return true;
}

static bool type_is(const char *type, const char *class) {
    if (strcmp(type, "\"NULL\"") == 0) return true;
    if (*type && type[strlen(type) - 1] == ']') type = "[]";
    size_t size = strcspn(type, "(");
    for (size_t i = 0; i < FR_COUNT(classes); i++) {
        if (strcmp(classes[i].name, class) != 0) continue;
        for (const char *at = classes[i].types; *at; at = strchr(at, '|') + 1)
            if (strncmp(at, type, size) == 0 && at[size] == '|') return true;
    }
    return false;
}

bool fr_type_is(const char *type, const char *wanted) {
    for (const char *at = wanted; *at; at += *at == '|') {
        char class[16];
        size_t size = strcspn(at, "|");
        fr_text_copy(class, FR_MIN(size + 1, sizeof class), at);
        if (strcmp(class, "any") == 0 || type_is(type, class)) return true;
        at += size;
    }
    return false;
}

static bool fits_choice(fr_rule_call *call, size_t operand, char *choice) {
    const char *string = fr_operand_string(call, operand);
    const fr_token *token = lone_token(call, operand);
    if (*choice == '\'') {
        choice[strlen(choice) - 1] = '\0';
        return string && fr_name_equal(string, choice + 1);
    }
    if (*choice < 'a' || *choice > 'z') return token && fr_token_is(token, choice);
    if (strcmp(choice, "any") == 0) return true;
    if (strcmp(choice, "word") == 0) return token && token->kind == FR_TOKEN_WORD;
    if (strcmp(choice, "literal") == 0) return string != NULL;
    if (strcmp(choice, "whole") == 0) return fr_operand_whole(call, operand, &(int64_t){0});
    return type_is(fr_operand_type(call, operand), choice);
}

bool fr_operand_is(fr_rule_call *call, size_t operand, const char *choices) {
    while (*choices) {
        char choice[64];
        size_t size = strcspn(choices, "|");
        fr_text_copy(choice, FR_MIN(size + 1, sizeof choice), choices);
        if (fits_choice(call, operand, choice)) return true;
        choices += size + (choices[size] == '|');
    }
    return false;
}
