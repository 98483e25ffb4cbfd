/* Writing files that must outlast a crash. Every failure is FR_E_IO, and retryable, since a full
 * disk or a missing mount may be mended. */
#ifndef FR_CORE_FILE_WRITER_H
#define FR_CORE_FILE_WRITER_H

#include <freshet/batch.h>

#include "core/buffer.h"

/* A new file. All zeros is closed. It holds no descriptor between calls, so that any number can be
 * open at once. */
typedef struct fr_file_writer {
    char *path;
    fr_buffer waiting;
    int64_t size; /* with what is waiting */
} fr_file_writer;

/* Fails if `path` exists. */
FR_NODISCARD fr_code fr_file_writer_open(fr_file_writer *file, const char *path, fr_error *err);
FR_NODISCARD fr_code fr_file_writer_add(fr_file_writer *file, fr_bytes bytes, fr_error *err);
/* Hands what is waiting to the operating system. */
FR_NODISCARD fr_code fr_file_writer_flush(fr_file_writer *file, fr_error *err);
void fr_file_writer_close(fr_file_writer *file); /* drops what is waiting */

enum { FR_SHARED_FILE = 0666, FR_PRIVATE_FILE = 0600 }; /* modes, before the umask */
/* Makes `path` hold `bytes`, durably. A crash leaves it either as it was, or whole. */
FR_NODISCARD fr_code fr_replace_file(const char *path, fr_bytes bytes, int mode, fr_error *err);
/* Makes a folder that only this user may enter, and those above it, unless they are there. */
FR_NODISCARD fr_code fr_make_private_folder(const char *path, fr_error *err);
/* Flushes a file, or a folder's list of names, to the disk. */
FR_NODISCARD fr_code fr_sync_path(const char *path, fr_error *err);
/* Makes the folders up to the last slash of `path`, and flushes their names. */
FR_NODISCARD fr_code fr_make_parent_folders(const char *path, fr_error *err);
/* Removes a folder with all that it holds, as far as it can. Links are not followed. */
void fr_remove_tree(const char *path);

/* Random hex digits, for the name of a file that no other has. */
typedef struct fr_random_text {
    char text[17];
} fr_random_text;
fr_random_text fr_random_name(void);

/* Says that `action`, such as "rename", failed on `path` for the reason in errno. */
fr_code fr_fail_file(fr_error *err, const char *action, const char *path);

#endif
