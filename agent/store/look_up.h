/* Looking rows up in another system from inside a statement.
 *
 * FR_LOOK_UP(table's id, 'column', value, …) is a list of the table's rows that have those values,
 * each as a map from a column's name to its value's text. A value has its column's batch type. */
#ifndef FR_STORE_LOOK_UP_H
#define FR_STORE_LOOK_UP_H

#include "store/answers.h"
#include "store/catalog.h"

#define FR_LOOK_UP "__fr_look_up"
/* Of a table's `properties`: a lookup join asks its connector, and not its stored rows. */
#define FR_PROPERTY_ANSWERS_KEYS "answers-keys"

typedef struct fr_question {
    fr_conn *conn; /* whose statement asks: only for fr_conn_is_cancelled */
    const fr_object *table;
    const fr_batch *keys; /* with no NULL, and no row twice */
    /* A transaction is open: fail with a `retryable` error rather than wait long or try again. */
    bool is_urgent;
    /* Gets each key's answer, under its fr_answer_key. A row has the table's plain columns. */
    fr_answers *answers;
} fr_question;

/* Called on any thread, and on several at once. Until there is one, no key has a row. */
typedef fr_code (*fr_answerer)(void *context, const fr_question *question, fr_error *err);
void fr_store_set_answerer(fr_store *store, fr_answerer answerer, void *context);
bool fr_conn_is_cancelled(fr_conn *conn); /* or past its deadline; any thread */

/* So that no transaction waits for a slow system. From here on, a lookup that is not answered soon
 * is put off: it finds no rows, and the caller must roll its transaction back, call
 * fr_look_ups_catch_up, and start again. The answers are kept until fr_look_ups_finish. */
void fr_look_ups_allow_putting_off(fr_conn *conn);
bool fr_look_ups_are_put_off(const fr_conn *conn);
FR_NODISCARD fr_code fr_look_ups_catch_up(fr_conn *conn, fr_error *err);
void fr_look_ups_finish(fr_conn *conn);

#endif
