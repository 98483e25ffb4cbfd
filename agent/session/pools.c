/* VCLUSTER and WAREHOUSE statements. Either is a pool of refresh workers, which exists while a
 * table names it and has nothing to set. */
#include "core/text.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/listing.h"

static const char *pool_of(const fr_object *table) {
    return table->schedule.pool ? table->schedule.pool : "default";
}

static fr_objects members(const fr_run *run, const char *pool) {
    fr_objects tables = {0};
    FR_EACH (object, run->catalog->objects)
        if ((*object)->kind == FR_OBJECT_DYNAMIC_TABLE && fr_name_equal(pool_of(*object), pool))
            FR_PUSH(run->arena, tables, *object);
    return tables;
}

static const char *read_pool(fr_parser *parser) {
    (void)fr_accept(parser, "IF EXISTS");
    return fr_parse_name(parser, "a pool's name");
}

fr_code fr_create_pool(fr_run *run) {
    fr_creation creation = fr_creation_start(run);
    if (run->parser.at != run->parser.end) fr_parse_until(&run->parser, "", "its settings");
    FR_TRY(fr_parse_end(&run->parser));
    fr_run_notice(run, "the pool %s needs no CREATE: it is made when a table first names it",
                  creation.name.name);
    return FR_OK;
}

fr_code fr_alter_pool(fr_run *run) {
    fr_parser *parser = &run->parser;
    const char *pool = read_pool(parser);
    fr_refuse(parser, "RENAME", "renaming a pool",
              "Move each table with ALTER DYNAMIC TABLE name SET WAREHOUSE = pool.");
    fr_refuse(parser, "CANCEL|ABORT", "cancelling a pool's work",
              "ALTER DYNAMIC TABLE name SUSPEND stops a table's refreshes.");
    bool suspends = fr_accept(parser, "SUSPEND");
    if (!suspends) fr_expect(parser, "RESUME|SET|UNSET");
    if (parser->at != parser->end) fr_parse_until(parser, "", "its settings");
    FR_TRY(fr_parse_end(parser));
    fr_run_notice(run, "the pool %s is unchanged: %s", pool,
                  suspends ? "it wakes whenever a table is due. Suspend the tables to stop them"
                           : "all pools share the agent's --threads and --memory");
    return FR_OK;
}

fr_code fr_drop_pool(fr_run *run) {
    int32_t pos = run->parser.at->pos;
    const char *pool = read_pool(&run->parser);
    (void)fr_accept(&run->parser, "FORCE");
    FR_TRY(fr_parse_end(&run->parser));
    fr_objects tables = members(run, pool);
    if (tables.count == 0) return FR_OK;
    return fr_fail_at(run->err, FR_E_CONFLICT, pos,
                      "Drop its tables, or move them with ALTER DYNAMIC TABLE … SET WAREHOUSE.",
                      "cannot drop the pool %s: it refreshes %s", pool,
                      fr_run_label(run, tables.items[0]));
}

fr_code fr_show_pools(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"}, {"dynamic_tables", "BIGINT"}};
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    FR_EACH (object, run->catalog->objects) {
        fr_objects tables = members(run, pool_of(*object));
        if (tables.count == 0 || tables.items[0] != *object) continue;
        fr_listing_add(&listing, (const char *[]){pool_of(*object),
                                                  fr_run_number(run, (int64_t)tables.count)});
    }
    return fr_listing_show(&listing);
}

fr_code fr_describe_pool(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"}, {"schedule", "VARCHAR"}};
    if (run->parser.at == run->parser.end) { /* a table that is called warehouse */
        run->parser.at--;
        return fr_describe(run);
    }
    (void)fr_accept(&run->parser, "EXTENDED");
    fr_objects tables = members(run, read_pool(&run->parser));
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    FR_EACH (table, tables)
        fr_listing_add(&listing,
                       (const char *[]){fr_run_label(run, *table),
                                        fr_schedule_text(run->arena, &(*table)->schedule)});
    return fr_listing_show(&listing);
}
