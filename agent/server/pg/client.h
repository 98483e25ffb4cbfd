/* The insides of the port, private to this folder. */
#ifndef FR_SERVER_PG_CLIENT_H
#define FR_SERVER_PG_CLIENT_H

#include "server/pg/copy_format.h"
#include "server/pg/link.h"
#include "server/pg/port.h"
#include "server/pg/scram.h"

typedef struct fr_pg_client fr_pg_client;
typedef struct fr_pg_prepared fr_pg_prepared;
typedef struct fr_pg_portal fr_pg_portal;
typedef struct fr_pg_batch fr_pg_batch;

struct fr_pg_port {
    fr_agent *agent;
    fr_server_config config;
    fr_scram_secrets secrets; /* of the admin's token, the reader's and the ingester's */
    SSL_CTX *tls;
    fr_connections *connections;
    int socket;
    char *address_file;
    pthread_t acceptor;
    bool is_accepting;

    pthread_mutex_t lock;
    fr_pg_client *clients;
    bool stopping;
};

struct fr_pg_client {
    fr_pg_port *port;
    pthread_t thread;

    /* Others read these under the port's lock. */
    fr_pg_client *next;
    fr_session *session;
    int64_t key; /* that cancels its statement */
    bool has_ended;

    fr_pg_link link;
    fr_arena *arena;       /* ends with the message */
    fr_arena *told_arena;  /* for `told` */
    fr_settings told;      /* the settings, as the client knows them */
    bool skips_until_sync; /* after an error in the extended protocol */
    bool must_leave;
    fr_pg_prepared *prepared;
    fr_pg_portal *portals;
    fr_pg_batch *batch; /* or NULL */
};

/* port.c */
void fr_pg_port_cancel(fr_pg_port *port, int64_t key);
void fr_pg_client_set_session(fr_pg_client *client, fr_session *session); /* closes the last */

/* greeting.c: up to the first ReadyForQuery. False if the connection is over. */
bool fr_pg_greet(fr_pg_client *client);

/* conversation.c */
void fr_pg_converse(fr_pg_client *client);
/* What it points to lasts until the next call on the link. After a failure the client must leave.
 */
FR_NODISCARD fr_code fr_pg_receive(fr_pg_client *client, fr_arena *arena, fr_pg_message *out,
                                   fr_error *err);
/* Runs SQL, which a hang-up cancels. `parameters` may be NULL. */
FR_NODISCARD fr_code fr_pg_run(fr_pg_client *client, const char *sql,
                               const fr_parameters *parameters, fr_arena *arena, fr_reply *reply);

/* reply.c. Each adds to the link's output, and sends it only if that has grown large. */
void fr_pg_send_ready(fr_pg_client *client); /* always sends */
void fr_pg_send_now(fr_pg_client *client);
/* Fails the transaction too. `sql`, which may be NULL, is what the failure's place is in. A NULL
 * `state` is the SQLSTATE that suits the error's code. */
void fr_pg_send_error(fr_pg_client *client, const fr_failure *failure, const char *sql,
                      const char *state);
void fr_pg_send_fatal(fr_pg_client *client, const fr_error *err, const char *state);
void fr_pg_send_notices(fr_pg_client *client, const fr_strings *notices);
void fr_pg_send_fields(fr_pg_client *client, const fr_fields *fields, const fr_pg_numbers *formats);
FR_NODISCARD fr_code fr_pg_send_rows(fr_pg_client *client, const fr_rows *rows,
                                     const fr_pg_types *types, size_t from, size_t to,
                                     const fr_pg_numbers *formats, fr_error *err);
void fr_pg_send_tag(fr_pg_client *client, const char *command, int64_t count);
/* Ends a statement whose rows, if any, have been sent: does its COPY, and sends its tag. */
FR_NODISCARD fr_code fr_pg_complete(fr_pg_client *client, const fr_result *result, size_t sent,
                                    fr_error *err);

/* copy.c */
FR_NODISCARD fr_code fr_pg_copy(fr_pg_client *client, const fr_result *result, int64_t *count,
                                fr_error *err);

/* extended.c: takes Parse, Bind, Describe, Execute or Close. False once it has sent an error. */
bool fr_pg_step(fr_pg_client *client, const fr_pg_message *message);
void fr_pg_close_portals(fr_pg_client *client);
void fr_pg_forget(fr_pg_client *client, const char *name); /* a prepared statement; "" is all */

#endif
