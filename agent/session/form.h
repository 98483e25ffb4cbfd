/* The kinds of statement: the words that start each, its handler, and what it may do. */
#ifndef FR_SESSION_FORM_H
#define FR_SESSION_FORM_H

#include "session/handlers.h"

enum {
    DEFINES = 1,    /* takes the turn to change definitions */
    ONCE = 2,       /* in a deployment, it runs once for each data directory */
    TASK = 4,       /* a task may run it */
    PATIENT = 8,    /* has no deadline: it fills or waits for a table */
    READS = 16,     /* changes nothing outside its session */
    QUEUES = 32,    /* counts against --max-queries */
    DRAFTS = 64,    /* in a transaction, it writes to a draft */
    CONTROLS = 128, /* is about the transaction or the connection, and reads no table */
    ENDS = 256,     /* may run in a transaction that has failed */
    ALTERS = DEFINES | ONCE,
    WRITES = ONCE | TASK,
};

typedef struct fr_form {
    const char *command;
    const char *words; /* phrases, as for fr_accept; after CREATE and its modifiers in `creates` */
    fr_handler *handler;
    unsigned flags;
    const char *hint; /* with no handler, the statement is refused with this */
} fr_form;

#endif
