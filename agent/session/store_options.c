#include "session/store_options.h"

#include <string.h>

#include "core/text.h"
#include "session/schemas.h"
#include "store/merge_rules.h"
#include "store/schema_names.h"

static bool starts_with_any(const char *key, const char *prefixes) {
    for (size_t size; (size = strcspn(prefixes, " ")) > 0; prefixes += size + 1)
        if (strncmp(key, prefixes, size) == 0) return true;
    return false;
}

bool fr_is_storage_tuning(const char *key) {
    return starts_with_any(
        key, "auto-create bucket cache-page-size changelog- changelog. commit. compaction. "
             "consumer-id consumer. continuous.discovery-interval deletion-vectors. "
             "dynamic-bucket. file. file-index. full-compaction. kafka. local-merge- local-sort. "
             "log. lookup. lookup-wait manifest. metadata. metastore. num-levels num-sorted-run. "
             "orc. page-size parquet. partition.default-name partition.mark-done "
             "partition.timestamp- precommit-compact read. scan.infer-parallelism scan.manifest. "
             "scan.mode scan.parallelism scan.remove-normalize sink. snapshot. sort- source.split. "
             "tag. target-file-size write. write- ");
}

fr_code fr_refuse_store_option(const fr_run *run, const fr_setting *option, int32_t pos) {
    static const struct {
        const char *prefixes, *hint;
    } refusals[] = {
        {"partition.expiration- record-level. ", "Give 'retention' and 'retention.column'."},
        {"rowkind.field ", "Read the changes in a format such as 'debezium-json'."},
        {"scan.snapshot-id scan.timestamp scan.tag-name scan.version incremental-between ",
         "Use VERSION AS OF, TIMESTAMP AS OF or table_changes() in a query."},
        {"sequence.field.sort-order sequence.auto-padding ",
         "Give 'sequence.field' a column that grows."},
        {"dynamic-partition-overwrite ", "Use DELETE or TRUNCATE before the INSERT."},
    };
    const char *hint = NULL;
    for (size_t i = 0; i < FR_COUNT(refusals); i++)
        if (starts_with_any(option->key, refusals[i].prefixes)) hint = refusals[i].hint;
    if (fr_text_equal(option->key, "scan.mode") && !fr_name_equal(option->value, "default") &&
        !fr_name_equal(option->value, "latest-full"))
        hint = "A job reads all that the table has, and then its changes: filter in the query.";
    if (!hint) return FR_OK;
    return fr_fail_at(run->err, FR_E_UNSUPPORTED, pos, hint, "'%s' = '%s' is not supported",
                      option->key, option->value);
}

static const fr_option_syntax *option_called(const fr_with_options *options, const char *key) {
    FR_EACH (option, *options)
        if (fr_text_equal(option->key, key)) return option;
    return NULL;
}

static fr_code take_as_clause(fr_run *run, const fr_option_syntax *option, fr_fragments *names) {
    if (names->count > 0)
        return fr_fail_at(run->err, FR_E_INVALID, option->pos, "Keep one of them.",
                          "'%s' is given as a clause too", option->key);
    for (const char *at = option->value; *(at += strspn(at, ", "));) {
        size_t size = strcspn(at, ", ");
        FR_PUSH(run->arena, *names, {fr_arena_copy(run->arena, at, size), option->pos});
        at += size;
    }
    return FR_OK;
}

static void add_defaults(fr_run *run, const fr_object *table, fr_table_syntax *syntax) {
    const fr_object *catalog = fr_schema_catalog(run->catalog, table->schema);
    if (!catalog) return;
    FR_EACH (each, catalog->options) {
        if (!fr_text_starts(each->key, FR_TABLE_DEFAULT_PREFIX)) continue;
        const char *key = each->key + strlen(FR_TABLE_DEFAULT_PREFIX);
        bool applies = !fr_is_merge_option(key) || syntax->primary_key.count > 0;
        if (applies && !fr_is_storage_tuning(key) && !option_called(&syntax->options, key))
            FR_PUSH(run->arena, syntax->options, {key, each->value, -1});
    }
}

fr_code fr_adopt_store_table(fr_run *run, const fr_object *table, fr_table_syntax *syntax) {
    const fr_option_syntax *connector = option_called(&syntax->options, "connector");
    if (connector && !fr_is_table_store(connector->value)) return FR_OK;
    if (connector)
        fr_run_notice(run, "%s is stored in the data directory: no %s files are read or written",
                      fr_run_label(run, table), connector->value);
    fr_with_options given = syntax->options;
    syntax->options = (fr_with_options){0};
    FR_EACH (option, given) {
        bool locates = option == connector || fr_text_equal(option->key, "path") ||
                       fr_text_equal(option->key, "warehouse");
        if (fr_text_equal(option->key, "primary-key"))
            FR_TRY(take_as_clause(run, option, &syntax->primary_key));
        else if (fr_text_equal(option->key, "partition"))
            FR_TRY(take_as_clause(run, option, &syntax->partitioned_by));
        else if (!connector || !locates)
            FR_PUSH(run->arena, syntax->options, *option);
    }
    add_defaults(run, table, syntax);
    return FR_OK;
}
