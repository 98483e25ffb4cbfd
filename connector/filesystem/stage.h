/* Where one writer's files wait, out of readers' sight: PATH/_freshet/WRITER/.
 *
 * A commit is the writing of a marker there, which holds the cursor and where each finished file is
 * to go. The files are moved after that, again by the next opening if the process dies first. */
#ifndef FR_FILESYSTEM_STAGE_H
#define FR_FILESYSTEM_STAGE_H

#include <freshet/sink.h>

typedef struct fr_stage fr_stage;

/* Borrows `setup`. Finishes the last commit, drops what came after it, and tells the host of the
 * marker's cursor. */
FR_NODISCARD fr_code fr_stage_open(const fr_sink_setup *setup, fr_stage **out, fr_error *err);
void fr_stage_close(fr_stage *stage); /* drops the files that are not committed; accepts NULL */
/* Removes the marker, after the last commit that this writer will ever make. */
void fr_stage_forget(fr_stage *stage);

/* Returns the path, borrowed until the next call, at which to make a file. The next commit moves it
 * into `folder`, which is as fr_partition_folder gives it. */
const char *fr_stage_add(fr_stage *stage, const char *folder);
/* Every added file is whole, and on the disk. `watermark` is as in fr_sink_range. */
FR_NODISCARD fr_code fr_stage_commit(fr_stage *stage, const char *cursor, int64_t watermark,
                                     fr_error *err);
/* Writes the success files that have come due, in partitions that have no file waiting. */
FR_NODISCARD fr_code fr_stage_announce(fr_stage *stage, fr_error *err);

#endif
