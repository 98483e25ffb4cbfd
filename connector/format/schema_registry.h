/* A client of the Confluent Schema Registry's HTTP API. It caches nothing. */
#ifndef FR_FORMAT_SCHEMA_REGISTRY_H
#define FR_FORMAT_SCHEMA_REGISTRY_H

#include "core/http_client.h"
#include "format/avro_schema.h"

typedef struct fr_schema_registry fr_schema_registry;

/* `urls` has one or more, with commas between: each is tried in turn. It does not connect. */
FR_NODISCARD fr_code fr_schema_registry_open(const char *urls, const fr_http_settings *settings,
                                             fr_schema_registry **out, fr_error *err);
void fr_schema_registry_close(fr_schema_registry *registry); /* accepts NULL */

/* Each parses a schema, and all that it refers to, into `schema`. FR_E_DATA means that the registry
 * answered, and that the id is unknown or its schema unusable; with any other code it may yet. */
FR_NODISCARD fr_code fr_schema_registry_by_id(fr_schema_registry *registry, uint32_t id,
                                              fr_avro_schema *schema, const fr_avro_type **out,
                                              fr_error *err);
/* The latest version of `subject`, or if that is NULL of the subject that has this id. *out is NULL
 * if the registry does not say. */
FR_NODISCARD fr_code fr_schema_registry_latest(fr_schema_registry *registry, const char *subject,
                                               uint32_t id, fr_avro_schema *schema,
                                               const fr_avro_type **out, fr_error *err);

/* Registers `schema` under `subject`, unless it is there already, and gives its id. A failure is
 * retryable unless the registry has refused the schema itself. */
FR_NODISCARD fr_code fr_schema_registry_add(fr_schema_registry *registry, const char *subject,
                                            const char *schema, uint32_t *id, fr_error *err);

#endif
