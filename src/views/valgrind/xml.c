/* Valgrind's XML protocol, version 4. */
#include "views/valgrind/report.h"

#include "analysis/code/names.h"
#include "base/scoped.h"
#include "views/leaks/misuse.h"
#include "views/valgrind/errors.h"

#include <inttypes.h>

static void tag(const struct valgrind_report *report, int depth, const char *markup)
{
    print_line(report->printer, STYLE_PLAIN, "%*s%s", 2 * depth, "", markup);
}

static void print_escaped(struct printer *printer, const char *text)
{
    for (;; text++) {
        size_t plain = strcspn(text, "<>&");
        print(printer, STYLE_PLAIN, "%.*s", (int)plain, text);
        text += plain;
        if (!*text)
            return;
        print(printer, STYLE_PLAIN, "%s", *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
    }
}

PRINTF_LIKE(4)
static void element(const struct valgrind_report *report, int depth, const char *name, const char *format,
                    ...)
{
    SCOPED(drop_memory) char *content = FORMAT_ARGUMENTS(format);
    print(report->printer, STYLE_PLAIN, "%*s<%s>", 2 * depth, "", name);
    print_escaped(report->printer, content);
    print_line(report->printer, STYLE_PLAIN, "</%s>", name);
}

static void end_section(const struct valgrind_report *report, const char *markup)
{
    tag(report, 0, markup);
    print_end(report->printer);
}

static void status(const struct valgrind_report *report, const char *state, uint64_t time)
{
    tag(report, 0, "<status>");
    element(report, 1, "state", "%s", state);
    element(report, 1, "time", "%s ", valgrind_time(time).text);
    end_section(report, "</status>");
}

static void arguments(const struct valgrind_report *report, const struct process_record *process,
                      char *const *tool, size_t tool_count)
{
    tag(report, 0, "<args>");
    tag(report, 1, "<vargv>");
    for (size_t i = 0; i < tool_count; i++)
        element(report, 2, i ? "arg" : "exe", "%s", tool[i]);
    tag(report, 1, "</vargv>");
    tag(report, 1, "<argv>");
    for (size_t at = 0; at < process->arguments_size; at += strlen(process->arguments + at) + 1)
        element(report, 2, at ? "arg" : "exe", "%s", process->arguments + at);
    tag(report, 1, "</argv>");
    end_section(report, "</args>");
}

void xml_start(const struct valgrind_report *report, const struct process_record *process, char *const *tool,
               size_t tool_count)
{
    end_section(report, "<?xml version=\"1.0\"?>");
    end_section(report, "<valgrindoutput>");
    tag(report, 0, "<protocolversion>4</protocolversion>");
    end_section(report, "<protocoltool>memcheck</protocoltool>");
    tag(report, 0, "<preamble>");
    for (size_t i = 0; i < PREAMBLE_LINES; i++)
        element(report, 1, "line", "%s", preamble_line(report->settings, i));
    SCOPED(drop_memory) char *command = command_line(process);
    element(report, 1, "line", "%s", command);
    end_section(report, "</preamble>");
    element(report, 0, "pid", "%d", process->pid);
    element(report, 0, "ppid", "%d", process->parent_pid);
    tag(report, 0, "<tool>memcheck</tool>");
    /* Valgrind documents the comment as markup, to be copied as it is. */
    if (report->settings->xml_comment)
        print_line(report->printer, STYLE_PLAIN, "<usercomment>%s</usercomment>",
                   report->settings->xml_comment);
    print_end(report->printer);
    arguments(report, process, tool, tool_count);
    status(report, "RUNNING", process->started);
}

static void stack_element(const struct valgrind_report *report, uint32_t stack)
{
    SCOPED(drop_vector) struct valgrind_stack frames = shown_frames(report, stack);
    if (!frames.count)
        return;
    tag(report, 1, "<stack>");
    VECTOR_EACH (frame, &frames) {
        const struct stack_frame *source = frame->source;
        tag(report, 2, "<frame>");
        element(report, 3, "ip", "0x%" PRIX64, shown_address(frame));
        if (source->module || source->frame.is_allocator)
            element(report, 3, "obj", "%s", source->module ? source->module : ALLOCATOR_OBJECT);
        if (shown_function(report, frame))
            element(report, 3, "fn", "%s", shown_function(report, frame));
        if (frame_has_line(source)) {
            const char *path = source->location.file;
            const char *name = text_file_name(path);
            if (name > path)
                element(report, 3, "dir", "%.*s", (int)(name - path - 1), path);
            element(report, 3, "file", "%s", name);
            element(report, 3, "line", "%u", source->location.line);
        }
        tag(report, 2, "</frame>");
    }
    tag(report, 1, "</stack>");
}

static void suppression_element(const struct valgrind_report *report, const struct entry *entry)
{
    tag(report, 1, "<suppression>");
    element(report, 2, "sname", ENTRY_NAME);
    element(report, 2, "skind", "%s", entry->kind);
    if (entry->extra)
        element(report, 2, "skaux", "%s", entry->extra);
    for (size_t i = 0; i < entry->frames.count; i++) {
        const char *frame = entry->frames.items[i];
        print(report->printer, STYLE_PLAIN, "    <sframe> <%.3s>", frame);
        print_escaped(report->printer, frame + strlen("fun:"));
        print_line(report->printer, STYLE_PLAIN, "</%.3s> </sframe>", frame);
    }
    SCOPED(drop_printer) struct printer raw = { 0 };
    print_entry(&raw, entry, "<" ENTRY_NAME ">");
    for (char *end = raw.pending.bytes; (end = strstr(end, "]]>"));)
        end[2] = '?'; /* It would end the section; as a wildcard it still matches. */
    tag(report, 2, "<rawtext>");
    text_format(&report->printer->pending, "<![CDATA[\n%s]]>\n", raw.pending.bytes);
    tag(report, 2, "</rawtext>");
    tag(report, 1, "</suppression>");
}

static void error_element(const struct valgrind_report *report, struct xml_document *document,
                          struct valgrind_error error, uint32_t thread, const struct leak *leak)
{
    tag(report, 0, "<error>");
    element(report, 1, "unique", "0x%" PRIx64, document->errors++);
    element(report, 1, "tid", "%u", thread_number(report->recording, thread));
    element(report, 1, "kind", "%s", error.kind);
    for (size_t i = 0; i < COUNT_OF(error.parts) && error.parts[i].text; i++) {
        if (leak && !i) {
            tag(report, 1, "<xwhat>");
            element(report, 2, "text", "%s", error.parts[i].text);
            element(report, 2, "leakedbytes", "%" PRIu64, leak->bytes + leak->held.bytes);
            element(report, 2, "leakedblocks", "%" PRIu64, leak->blocks);
            tag(report, 1, "</xwhat>");
        } else {
            element(report, 1, i ? "auxwhat" : "what", "%s", error.parts[i].text);
        }
        stack_element(report, error.parts[i].stack);
    }
    if (error.entry.kind)
        suppression_element(report, &error.entry);
    end_section(report, "</error>");
    drop_valgrind_error(&error);
}

static void ending(const struct valgrind_report *report, const struct process_record *process)
{
    if (process->ending == ENDING_SIGNAL) {
        tag(report, 0, "<fatal_signal>");
        struct crash_record crash = crash_of(report->recording, process->id);
        element(report, 1, "tid", "%u", thread_number(report->recording, crash.thread));
        element(report, 1, "signo", "%d", process->status);
        element(report, 1, "signame", "%s", format_signal(process->status).text);
        if (crash_event(&crash)) {
            element(report, 1, "sicode", "%d", crash.code);
            element(report, 1, "event", "%s", crash_event(&crash));
            element(report, 1, "siaddr", "0x%" PRIX64, crash.address);
        }
        stack_element(report, crash.stack);
        end_section(report, "</fatal_signal>");
    }
    status(report, "FINISHED", process->ended);
}

uint64_t xml_call(const struct valgrind_report *report, struct xml_document *document,
                  const struct bad_call *call)
{
    uint64_t *number =
        map_slot(report->printed, valgrind_context_of(report->recording, &report->settings->policy, call));
    if (!*number) {
        error_element(report, document, describe_call(report, &call->record), call->record.thread, NULL);
        *number = document->errors;
    }
    return *number - 1;
}

void xml_message(const struct valgrind_report *report, const char *text, uint32_t stack, uint32_t thread)
{
    tag(report, 0, "<clientmsg>");
    element(report, 1, "tid", "%u", thread_number(report->recording, thread));
    element(report, 1, "text", "%.*s", (int)strlen(text) - text_ends_with(text, "\n"), text);
    stack_element(report, stack);
    end_section(report, "</clientmsg>");
}

void xml_errors(const struct valgrind_report *report, struct xml_document *document,
                const struct valgrind_verdict *verdict, bool last)
{
    document->uses.count = 0;
    VECTOR_EACH (use, &verdict->uses)
        VECTOR_PUSH(&document->uses, *use);
    bool has_stopped = false;
    for (size_t i = 0; i < verdict->calls.rows.count && !has_stopped; i++) {
        const struct bad_call *call = &verdict->calls.rows.items[i];
        if (call->suppression)
            continue;
        VECTOR_PUSH(&document->counts, xml_call(report, document, call));
        VECTOR_PUSH(&document->counts, call->record.count);
        has_stopped = report->settings->first_error_only;
    }
    if (last)
        ending(report, verdict->process);
    for (size_t i = 0; i < verdict->leaks.rows.count && !has_stopped; i++) {
        const struct leak *leak = &verdict->leaks.rows.items[i];
        if (leak_is_shown(report->settings, leak) && valgrind_leak_matters(verdict, leak))
            error_element(report, document, describe_leak(report, verdict, i), 0, leak);
        has_stopped = leak_stops_run(report->settings, leak);
    }
}

void xml_finish(const struct valgrind_report *report, struct xml_document *document)
{
    tag(report, 0, "<errorcounts>");
    for (size_t i = document->counts.count; i > 0; i -= 2) {
        tag(report, 1, "<pair>");
        element(report, 2, "count", "%" PRIu64, document->counts.items[i - 1]);
        element(report, 2, "unique", "0x%" PRIx64, document->counts.items[i - 2]);
        tag(report, 1, "</pair>");
    }
    end_section(report, "</errorcounts>");
    tag(report, 0, "<suppcounts>");
    VECTOR_EACH (use, &document->uses) {
        tag(report, 1, "<pair>");
        element(report, 2, "count", "%" PRIu64, use->count);
        element(report, 2, "name", "%s", use->entry->name);
        tag(report, 1, "</pair>");
    }
    end_section(report, "</suppcounts>");
    end_section(report, "</valgrindoutput>");
    free(document->counts.items);
    free(document->uses.items);
    *document = (struct xml_document){ 0 };
}
