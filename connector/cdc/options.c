#include "cdc/options.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/name_pattern.h"
#include "core/text.h"

typedef struct pattern {
    const char *text;
    regex_t compiled;
    bool is_compiled;
} pattern;

struct fr_cdc_filter {
    pattern schema, table;
};

static pattern compile(const char *text) {
    pattern made = {text};
    made.is_compiled = fr_name_pattern_compile(text, &made.compiled);
    return made;
}

static void release(pattern *made) {
    if (made->is_compiled) regfree(&made->compiled);
}

static bool matches(const pattern *made, const char *name) {
    return fr_text_equal(made->text, name) ||
           (made->is_compiled && regexec(&made->compiled, name, 0, NULL, 0) == 0);
}

fr_cdc_filter *fr_cdc_filter_new(const fr_cdc_options *options) {
    fr_cdc_filter *filter = FR_NEW(fr_cdc_filter);
    *filter = (fr_cdc_filter){compile(options->schema_pattern), compile(options->table_pattern)};
    return filter;
}

bool fr_cdc_filter_takes(const fr_cdc_filter *filter, const char *schema, const char *name) {
    return matches(&filter->schema, schema) && matches(&filter->table, name);
}

void fr_cdc_filter_free(fr_cdc_filter *filter) {
    release(&filter->schema);
    release(&filter->table);
    free(filter);
}

static fr_code check_pattern(const char *option, const char *text, fr_check_host *host,
                             fr_error *err) {
    pattern made = compile(text);
    release(&made);
    if (made.is_compiled) return FR_OK;
    fr_check_blame(host, option);
    return fr_fail(err, FR_E_INVALID,
                   "Use a POSIX extended expression, which may have \\d and \\w, such as "
                   "'orders_[0-9]+'. Put \\ before a bracket that is part of a name.",
                   "option '%s' is not a regular expression that freshet reads: %s", option, text);
}

fr_code fr_cdc_check(const fr_connector_table *table, const char *schema_option,
                     fr_check_host *host, fr_error *err) {
    const fr_cdc_options *options = table->config;
    FR_TRY(check_pattern(schema_option, options->schema_pattern, host, err));
    return check_pattern("table-name", options->table_pattern, host, err);
}

bool fr_cdc_is_bounded(const fr_connector_table *table) {
    return ((const fr_cdc_options *)table->config)->start == FR_CDC_START_SNAPSHOT_ONLY;
}

bool fr_cdc_is_key(const fr_connector_table *table, size_t column) {
    for (size_t i = 0; i < table->primary_key.count; i++)
        if (fr_name_equal(table->primary_key.items[i], table->schema.columns[column].name))
            return true;
    return false;
}

/* The password counts, or a table with a wrong one would read through another's login. */
bool fr_cdc_can_share(const fr_connector_table *table, const fr_connector_table *other) {
    const fr_cdc_options *a = table->config, *b = other->config;
    return !fr_cdc_is_bounded(table) && !fr_cdc_is_bounded(other) &&
           fr_name_equal(a->hostname, b->hostname) && a->port == b->port &&
           fr_text_equal(a->database, b->database) && fr_text_equal(a->username, b->username) &&
           fr_text_equal(a->password, b->password);
}
