/* Deciding where in the logs a table stands: at its start, after a restart, and at a SEEK. */
#ifndef FR_KAFKA_PLACEMENT_H
#define FR_KAFKA_PLACEMENT_H

#include "kafka/position.h"
#include "kafka/survey.h"

typedef struct fr_kafka_place {
    const fr_kafka_config *config;
    fr_kafka_client *client; /* one that asks */
    fr_kafka_position *position;
} fr_kafka_place;

/* What position->bound is once the stops are those of `config`. */
uint64_t fr_kafka_bound_of(const fr_kafka_config *config);
/* Whether partitions that appear later are read. */
bool fr_kafka_discovers(const fr_kafka_config *config);

/* Gives a position to each surveyed partition that lacks one, and checks those that are not being
 * fetched against their logs: FR_E_GAP if they no longer fit. Waits for the cluster. */
FR_NODISCARD fr_code fr_kafka_place_partitions(const fr_kafka_place *place,
                                               const fr_kafka_survey *survey, fr_error *err);
/* Marks the partition as replaced, and returns FR_E_GAP. `evidence` may be NULL. */
fr_code fr_kafka_fail_replaced(fr_kafka_partition *partition, const char *evidence, fr_error *err);
FR_NODISCARD fr_code fr_kafka_check_cluster(const fr_kafka_place *place,
                                            const fr_kafka_survey *survey, fr_error *err);

typedef FR_LIST(fr_seek_move) fr_kafka_moves;
/* The moves are in the position's arena. */
FR_NODISCARD fr_code fr_kafka_seek(const fr_kafka_place *place, const fr_kafka_survey *survey,
                                   const fr_seek *seek, fr_kafka_moves *moves, fr_error *err);

#endif
