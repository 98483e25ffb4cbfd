/* Storage in S3: objects, uploads in parts, and listings. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/calendar.h"
#include "core/file_writer.h"
#include "core/log.h"
#include "core/text.h"
#include "storage/backend.h"

#define MOST_PARTS 10000

static void take_tag(const fr_s3 *s3, fr_storage_tag *tag) {
    if (tag) fr_text_copy(tag->text, sizeof tag->text, s3->answer.etag);
}

fr_code fr_s3_read(fr_s3 *s3, const char *location, fr_buffer *out, fr_storage_tag *tag,
                   fr_error *err) {
    FR_TRY(fr_s3_send(s3, &(fr_s3_request){"GET", location}, err));
    fr_buffer_add(out, fr_buffer_str(&s3->answer.body), s3->answer.body.size);
    take_tag(s3, tag);
    return FR_OK;
}

fr_code fr_s3_write(fr_s3 *s3, const char *location, fr_bytes content, fr_storage_tag *tag,
                    fr_error *err) {
    fr_s3_request request = {"PUT", location,
                             .body = {content.data ? content.data : "", content.size}};
    if (tag)
        request.header = *tag->text ? (fr_option_pair){"if-match", tag->text}
                                    : (fr_option_pair){"if-none-match", "*"};
    fr_code rc = fr_s3_send(s3, &request, err);
    if (rc == FR_E_CONFLICT) {
        /* An earlier try, whose reply was lost, may be what is in the way. */
        FR_TRY(fr_s3_send(s3, &(fr_s3_request){"GET", location}, err));
        const fr_buffer *found = &s3->answer.body;
        if (found->size == content.size &&
            memcmp(fr_buffer_str(found), request.body.data, content.size) == 0)
            rc = FR_OK;
    }
    if (rc == FR_E_CONFLICT || (rc == FR_E_NOT_FOUND && tag))
        return fr_fail(err, FR_E_CONFLICT, NULL, "something else has written %s", location);
    if (rc == FR_OK) take_tag(s3, tag);
    return rc;
}

typedef struct upload {
    fr_s3 *s3;
    const char *path, *location;
    FILE *file;
    int64_t size;
    fr_arena *arena;
    fr_buffer part, text;
} upload;

static fr_code read_part(upload *self, int64_t size, fr_bytes *out, fr_error *err) {
    char *place = fr_buffer_reserve(&self->part, (size_t)size);
    *out = (fr_bytes){place, fread(place, 1, (size_t)size, self->file)};
    return out->size == (size_t)size ? FR_OK : fr_fail_file(err, "read", self->path);
}

static fr_code send_parts(upload *self, const char *which, fr_error *err) {
    int64_t step = FR_MAX(self->s3->config.part_size, self->size / MOST_PARTS + 1);
    fr_buffer_clear(&self->text);
    fr_buffer_text(&self->text, "<CompleteMultipartUpload>");
    for (int done = 0; done * step < self->size; done++) {
        fr_s3_request request = {
            "PUT", self->location,
            .query = fr_arena_printf(self->arena, "partNumber=%d&%s", done + 1, which)};
        FR_TRY(read_part(self, FR_MIN(step, self->size - done * step), &request.body, err));
        FR_TRY(fr_s3_send(self->s3, &request, err));
        fr_buffer_printf(&self->text, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
                         done + 1, self->s3->answer.etag);
    }
    fr_buffer_text(&self->text, "</CompleteMultipartUpload>");
    const fr_s3_request end = {"POST", self->location, .query = which,
                               .body = {self->text.data, self->text.size}};
    return fr_s3_send(self->s3, &end, err);
}

static fr_code upload_in_parts(upload *self, fr_error *err) {
    const fr_s3_request start = {"POST", self->location, .query = "uploads=", .body = {"", 0}};
    FR_TRY(fr_s3_send(self->s3, &start, err));
    const char *id = fr_xml_next(&(const char *){fr_buffer_str(&self->s3->answer.body)}, "UploadId",
                                 self->arena);
    if (!id)
        return fr_fail(err, FR_E_INVALID, "Check that the endpoint is S3's.",
                       "%s: the upload was given no id", self->location);
    fr_buffer_text(&self->text, "uploadId=");
    fr_buffer_url_part(&self->text, id);
    const char *which = fr_arena_strdup(self->arena, self->text.data);
    if (send_parts(self, which, err) == FR_OK) return FR_OK;
    const fr_s3_request abandon = {"DELETE", self->location, .query = which};
    if (fr_s3_send(self->s3, &abandon, &(fr_error){0}) != FR_OK)
        fr_log(FR_LOG_WARNING, NULL, "the parts of an unfinished upload to %s are left in S3",
               self->location);
    return err->code;
}

static fr_code upload_file(upload *self, fr_error *err) {
    struct stat status;
    if (!self->file || fstat(fileno(self->file), &status) != 0)
        return fr_fail_file(err, "read", self->path);
    self->size = status.st_size;
    if (self->size > self->s3->config.part_size) return upload_in_parts(self, err);
    fr_bytes content;
    FR_TRY(read_part(self, self->size, &content, err));
    return fr_s3_write(self->s3, self->location, content, NULL, err);
}

fr_code fr_s3_put_file(fr_s3 *s3, const char *path, const char *location, fr_error *err) {
    upload self = {s3, path, location, .arena = fr_arena_new()};
    self.file = fopen(path, "rbe");
    fr_code rc = upload_file(&self, err);
    if (self.file) fclose(self.file);
    fr_buffer_free(&self.part);
    fr_buffer_free(&self.text);
    fr_arena_free(self.arena);
    return rc;
}

fr_code fr_s3_get_file(fr_s3 *s3, const char *location, const char *path, fr_error *err) {
    FILE *file = fopen(path, "wbe");
    if (!file) return fr_fail_file(err, "create", path);
    fr_code rc = fr_s3_send(s3, &(fr_s3_request){"GET", location, .download = file}, err);
    if (fclose(file) != 0 && rc == FR_OK) rc = fr_fail_file(err, "write", path);
    if (rc != FR_OK) unlink(path);
    return rc;
}

fr_code fr_s3_remove(fr_s3 *s3, const char *location, fr_error *err) {
    fr_code rc = fr_s3_send(s3, &(fr_s3_request){"DELETE", location}, err);
    return rc == FR_E_NOT_FOUND ? FR_OK : rc;
}

fr_code fr_s3_move(fr_s3 *s3, const char *from, const char *to, fr_error *err) {
    fr_buffer source = {0};
    fr_buffer_s3_path(&source, from);
    const fr_s3_request copy = {"PUT", to, .header = {"x-amz-copy-source", source.data},
                                .body = {"", 0}};
    fr_code rc = fr_s3_send(s3, &copy, err);
    fr_buffer_free(&source);
    return rc == FR_OK ? fr_s3_remove(s3, from, err) : rc;
}

/* Returns what names the next page, or NULL. */
static const char *read_page(const char *page, const char *prefix, fr_arena *arena,
                             fr_stored_files *out) {
    int bucket_size = (int)(fr_s3_key(prefix) - prefix);
    for (const char *at = page; (at = strstr(at, "<Contents>")); at++) {
        const char *key = fr_xml_next(&(const char *){at}, "Key", arena);
        const char *size = fr_xml_next(&(const char *){at}, "Size", arena);
        const char *changed = fr_xml_next(&(const char *){at}, "LastModified", arena);
        /* Some tools show a folder as an empty object whose key ends with a slash. */
        if (!key || !*key || !size || key[strlen(key) - 1] == '/') continue;
        fr_civil_time time = {0};
        if (changed) fr_civil_time_parse((fr_bytes){changed, strlen(changed)}, &time);
        FR_PUSH(arena, *out,
                {fr_arena_printf(arena, "%.*s%s%s", bucket_size, prefix,
                                 prefix[bucket_size - 1] == '/' ? "" : "/", key),
                 strtoll(size, NULL, 10), time.days * FR_DAY + time.nanos / 1000});
    }
    const char *next = fr_xml_next(&page, "NextContinuationToken", arena);
    return next && *next ? next : NULL;
}

fr_code fr_s3_list(fr_s3 *s3, const char *prefix, fr_arena *arena, fr_stored_files *out,
                   fr_error *err) {
    fr_buffer query = {0};
    const char *next = NULL;
    fr_code rc = FR_OK;
    do {
        fr_buffer_clear(&query);
        if (next) {
            fr_buffer_text(&query, "continuation-token=");
            fr_buffer_url_part(&query, next);
            fr_buffer_char(&query, '&');
        }
        fr_buffer_text(&query, "list-type=2&prefix=");
        fr_buffer_url_part(&query, fr_s3_key(prefix));
        rc = fr_s3_send(s3, &(fr_s3_request){"GET", prefix, true, query.data}, err);
        const char *page = fr_buffer_str(&s3->answer.body);
        if (rc == FR_OK && !strstr(page, "<ListBucketResult"))
            rc = fr_fail(err, FR_E_INVALID, "Check that the endpoint is S3's.",
                         "%s: the reply is not a listing", prefix);
        if (rc == FR_OK) next = read_page(page, prefix, arena, out);
    } while (rc == FR_OK && next);
    fr_buffer_free(&query);
    return rc;
}
