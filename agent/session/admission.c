/* Users' queries take turns, so that however many are sent, ingest and refresh keep their share of
 * the cores. */
#include "session/state.h"

#define LOOK_PERIOD (100 * FR_MILLISECOND)

static fr_session **place_in_line(fr_agent *agent, const fr_session *session) {
    fr_session **link = &agent->waiting_queries;
    while (*link && *link != session) link = &(*link)->next_waiting;
    return link;
}

static fr_code check_wait(const fr_session *session, fr_micros waited, fr_error *err) {
    fr_micros limit = session->settings.query_timeout;
    FR_TRY(fr_session_check_cancelled(session, err));
    if (limit == 0 || waited <= limit) return FR_OK;
    return fr_fail(err, FR_E_BUSY, "Try again later, or raise the agent's --max-queries.",
                   "the query did not get its turn in %s: %d may run at once",
                   fr_format_duration(limit).text, session->agent->config.most_queries);
}

fr_code fr_session_admit_query(fr_session *session, fr_error *err) {
    fr_agent *agent = session->agent;
    fr_micros start = fr_monotonic();
    fr_code rc = FR_OK;
    pthread_mutex_lock(&agent->lock);
    session->next_waiting = NULL;
    *place_in_line(agent, session) = session;
    while (rc == FR_OK && (agent->waiting_queries != session ||
                           agent->running_queries >= agent->config.most_queries)) {
        fr_cond_wait_for(&agent->turn_free, &agent->lock, LOOK_PERIOD);
        rc = check_wait(session, fr_monotonic() - start, err);
    }
    *place_in_line(agent, session) = session->next_waiting;
    agent->running_queries += rc == FR_OK;
    if (agent->waiting_queries) pthread_cond_broadcast(&agent->turn_free);
    pthread_mutex_unlock(&agent->lock);
    return rc;
}

void fr_session_end_query(fr_session *session) {
    fr_agent *agent = session->agent;
    pthread_mutex_lock(&agent->lock);
    agent->running_queries--;
    if (agent->waiting_queries) pthread_cond_broadcast(&agent->turn_free);
    pthread_mutex_unlock(&agent->lock);
}
