/* Keeps the place in the binary log, and knows the log again when it comes back to that place. */
#ifndef FR_MYSQL_FOLLOWER_H
#define FR_MYSQL_FOLLOWER_H

#include "mysql/config.h"

typedef struct fr_mysql_follower fr_mysql_follower;

/* Goes on from `mark`, in the files called `base`. `text` is its witness or NULL; the rest is
 * borrowed. `arrivals` is as for fr_mysql_follow_statement. */
fr_mysql_follower *fr_mysql_follower_new(fr_cdc *cdc, const fr_mysql_traits *traits,
                                         const char *base, int64_t mark, const char *text,
                                         fr_buffer *arrivals);
void fr_mysql_follower_free(fr_mysql_follower *follower); /* accepts NULL */
/* Where the server must start, which may be before the mark. */
int64_t fr_mysql_follower_start(const fr_mysql_follower *follower);

/* Takes the next event that the server sent, and commits at the end of each group. */
FR_NODISCARD fr_code fr_mysql_follow(fr_mysql_follower *follower, fr_bytes bytes, fr_error *err);
/* The mark before the last `count` groups that have been seen, or FR_UNKNOWN. */
int64_t fr_mysql_follower_before_last(const fr_mysql_follower *follower, size_t count);

/* As fr_cdc_driver's `show_mark`, where `text` is the witness. */
int64_t fr_mysql_show_mark(int64_t mark, const char *text, fr_buffer *name);

#endif
