#include "session/table_text.h"

static void add_type(fr_sql *sql, const fr_data_type *type) {
    FR_SQL(sql, "%V", fr_data_type_name(type).text);
    bool is_timestamp = type->kind == FR_DATA_TIMESTAMP || type->kind == FR_DATA_TIMESTAMP_TZ;
    if (is_timestamp && type->precision != 6) FR_SQL(sql, "(%d)", type->precision);
    for (size_t i = 0; i < type->child_count; i++) {
        FR_SQL(sql, "%V", i == 0 ? "<" : ", ");
        if (type->kind == FR_DATA_ROW) FR_SQL(sql, "%I ", type->children[i].name);
        add_type(sql, &type->children[i]);
    }
    if (type->child_count > 0) FR_SQL(sql, ">");
}

void fr_sql_column_list(fr_sql *sql, const fr_schema *schema, const fr_strings *key) {
    for (size_t i = 0; i < schema->count; i++) {
        FR_SQL(sql, "%V\n  %I ", i == 0 ? "(" : ",", schema->columns[i].name);
        add_type(sql, &schema->columns[i]);
    }
    if (key && key->count > 0) {
        FR_SQL(sql, ",\n  PRIMARY KEY (");
        fr_sql_names(sql, key);
        FR_SQL(sql, ") NOT ENFORCED");
    }
    FR_SQL(sql, "\n)");
}
