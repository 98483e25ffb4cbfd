/* A table's changelog: each row that a commit added or removed. */
#ifndef FR_STORE_CHANGES_H
#define FR_STORE_CHANGES_H

#include "store/catalog.h"

/* Appends a bracketed SELECT of the changes after version `from`, up to and including `to`, in
 * the order that they were made: the object's columns, __change_type, __commit_version and
 * __commit_timestamp. The type is INSERT or DELETE; where one commit removed and added the same
 * primary key, it is UPDATE_BEFORE and UPDATE_AFTER. */
void fr_changes_sql(fr_sql *sql, const fr_object *object, int64_t from, int64_t to);

#endif
