/* Telling a damaged database from one that a crash has left, before the engine repairs it by
 * dropping commits. Every finding is FR_E_FATAL, with FR_DAMAGE_HINT. */
#ifndef FR_STORE_DAMAGE_H
#define FR_STORE_DAMAGE_H

#include "store/conn.h"

/* Before the engine opens the database. */
FR_NODISCARD fr_code fr_damage_check_files(const fr_store *store, fr_arena *arena, fr_error *err);
/* Once it has, and before anything is written. */
FR_NODISCARD fr_code fr_damage_check_contents(fr_conn *conn, fr_arena *arena, fr_error *err);

/* Whether an error of the engine's, of the given kind, is about bad bytes in the store's files. */
bool fr_is_damage(const fr_store *store, const char *kind, const char *message);
/* Stops the store, and leaves a note that keeps it from being opened again. */
fr_code fr_damage_report(fr_store *store, const char *finding, fr_error *err);

/* A log that has lost its end looks like one that a crash cut short. So each commit, once it is
 * durable, writes its highest sequence to a file apart. That needs no flush: it may only lag. */
void fr_witness_open(fr_store *store, fr_arena *arena);
void fr_witness_commit(fr_store *store, int64_t sequence);
/* Call it in a write that deletes commits or marks, so that the highest sequence never falls. */
void fr_witness_keep_sequence(fr_conn *conn);

#endif
