#include "cli/prompt.h"

#include "cli/output.h"
#include "cli/service.h"
#include "cli/signals.h"
#include "cli/status_view.h"
#include "core/text.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"
enum { HISTORY_SIZE = 1000 };

static const char help[] =
    "End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.\n"
    "  \\d [NAME]                list the tables, or describe one\n"
    "  \\status                  show the pipeline and its lag\n"
    "  \\format table|csv|json   choose how results are printed\n"
    "  \\q                       leave\n";

typedef struct prompt {
    const fr_args *args;
    fr_link *link;
    EditLine *editor;
    History *history;
    const char *history_path; /* or NULL */
    pthread_t thread;
    fr_buffer statement;
} prompt;

fr_code fr_run_and_print(fr_link *link, const fr_script *script, fr_arena *arena,
                         fr_failure *failure) {
    fr_reply reply;
    fr_code rc = fr_link_run(link, script, arena, &reply);
    FR_EACH (result, reply.results) fr_print_result(result);
    if (rc != FR_OK) *failure = reply.failure;
    return rc;
}

static const char *prompt_text(EditLine *editor) {
    prompt *self = NULL;
    el_get(editor, EL_CLIENTDATA, &self);
    return self->statement.size ? "     ... " : "freshet> ";
}

static const char *find_history(fr_arena *arena) {
    const char *path = getenv("FRESHET_HISTORY");
    const char *home = getenv("HOME");
    if (path) return *path ? path : NULL;
    return home ? fr_arena_printf(arena, "%s/.freshet_history", home) : NULL;
}

static bool may_hold_a_secret(const char *text) {
    static const char *const words[] = {"password", "secret", "token", "jaas", "user-info", ".pem"};
    for (size_t i = 0; i < FR_COUNT(words); i++)
        if (strcasestr(text, words[i]) && strchr(text, '\'')) return true;
    return false;
}

/* The file gets one entry at a time, so that prompts which are open together keep each other's. */
static void remember(prompt *self, const char *text) {
    HistEvent event;
    history(self->history, &event, H_ENTER, text);
    if (!self->history_path || may_hold_a_secret(text)) return;
    History *stored = history_init();
    history(stored, &event, H_SETSIZE, HISTORY_SIZE);
    history(stored, &event, H_SETUNIQUE, 1);
    history(stored, &event, H_LOAD, self->history_path);
    history(stored, &event, H_ENTER, text);
    history(stored, &event, H_SAVE, self->history_path); /* makes it 0600 */
    history_end(stored);
}

static void run_statements(prompt *self, const char *text, fr_arena *arena) {
    fr_script script;
    fr_failure failure = {0};
    if (fr_make_script(self->args, NULL, text, arena, &script, &failure) != FR_OK ||
        fr_run_and_print(self->link, &script, arena, &failure) != FR_OK)
        fr_print_failure(&failure);
}

static void run_shortcut(prompt *self, const char *line, fr_arena *arena) {
    size_t size = strcspn(line, BLANKS);
    const char *name = fr_arena_copy(arena, line, size);
    const char *argument = line + size + strspn(line + size, BLANKS);
    fr_failure failure = {0};
    if (fr_text_equal(name, "\\d") || fr_text_equal(name, "\\dt"))
        run_statements(
            self, *argument ? fr_arena_printf(arena, "DESC %s", argument) : "SHOW TABLES", arena);
    else if (fr_text_equal(name, "\\format") && *argument)
        fr_output_configure(argument, false);
    else if (!fr_text_equal(name, "\\status"))
        fputs(help, stderr);
    else if (fr_print_status(self->link, &failure.error) != FR_OK)
        fr_print_failure(&failure);
}

static bool is_one_of(const char *text, const char *words, fr_arena *arena) {
    const char *word = fr_arena_printf(arena, " %.*s ", (int)strcspn(text, ";"), text);
    return !strpbrk(text, BLANKS) && strcasestr(words, word) != NULL;
}

/* Returns false when the user asks to leave. */
static bool take_line(prompt *self, const char *line, fr_arena *arena) {
    if (!self->statement.size && !line[strspn(line, BLANKS)]) return true;
    if (fr_text_equal(line, "\\q\n")) return false; /* even in the middle of a statement */
    fr_buffer_text(&self->statement, line);
    char *text =
        fr_arena_strdup(arena, self->statement.data + strspn(self->statement.data, BLANKS));
    for (size_t size = strlen(text); size > 0 && strchr(BLANKS, text[size - 1]);)
        text[--size] = '\0';
    if (is_one_of(text, " \\q quit exit ", arena)) return false;
    bool is_shortcut = *text == '\\' || is_one_of(text, " help ? ", arena);
    if (!is_shortcut && !fr_script_is_complete(text)) return true;
    fr_buffer_clear(&self->statement);
    remember(self, text);
    if (is_shortcut)
        run_shortcut(self, text, arena);
    else
        run_statements(self, text, arena);
    return true;
}

static void do_nothing(int number) {
    (void)number;
}

/* Another thread takes SIGINT, so the editor's read has to be interrupted for it. */
static void interrupt_editor(void *context) {
    pthread_kill(((prompt *)context)->thread, SIGUSR1);
}

static void read_lines(prompt *self) {
    fr_arena *arena = fr_arena_new();
    for (bool more = true; more && fr_signal_received() != SIGTERM; fr_arena_reset(arena)) {
        int size = 0;
        fr_signal_forget();
        fr_on_signal(interrupt_editor, self);
        const char *line = el_gets(self->editor, &size);
        fr_on_signal(NULL, NULL);
        if (line && !fr_signal_received()) {
            more = take_line(self, line, arena);
            continue;
        }
        more = fr_signal_received() != 0;
        fr_buffer_clear(&self->statement);
        el_reset(self->editor);
        fputc('\n', stderr);
    }
    fr_arena_free(arena);
}

void fr_prompt(const fr_args *args, fr_link *link) {
    if (fr_link_url(link))
        fprintf(stderr, "freshet " FRESHET_VERSION ", talking to %s.\n", fr_link_url(link));
    else
        fputs("freshet " FRESHET_VERSION ", with no agent: nothing moves until a REFRESH.\n",
              stderr);
    fputs("End a statement with a semicolon. \\? gives help.\n", stderr);
    setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8"); /* or the editor drops such input */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    prompt self = {.args = args,
                   .link = link,
                   .editor = el_init("freshet", stdin,
                                     fr_terminal_of(stdout).attached ? stdout : stderr, stderr),
                   .history = history_init(),
                   .history_path = find_history(args->arena),
                   .thread = pthread_self()};
    HistEvent event;
    history(self.history, &event, H_SETSIZE, HISTORY_SIZE);
    history(self.history, &event, H_SETUNIQUE, 1);
    if (self.history_path) history(self.history, &event, H_LOAD, self.history_path);
    el_set(self.editor, EL_CLIENTDATA, &self);
    el_set(self.editor, EL_PROMPT, prompt_text);
    el_set(self.editor, EL_EDITOR, "emacs");
    el_set(self.editor, EL_HIST, history, self.history);
    el_set(self.editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(self.editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(self.editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(self.editor, NULL);
    read_lines(&self);
    el_end(self.editor);
    history_end(self.history);
    fr_buffer_free(&self.statement);
}
