#include "supervisor/live/frame_file.h"

#include "base/files.h"
#include "base/scoped.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

struct head {
    char version[32];
    struct live_totals totals;
};

static const char version[sizeof(((struct head *)0)->version)] = "frame " MEMLOUPE_VERSION;

enum { LINE_FIGURES = offsetof(struct live_line, place) };

static void put_text(struct text *contents, const char *text)
{
    text_add_bytes(contents, text, strlen(text) + 1);
}

int frame_file_write(const struct live_frame *frame, int descriptor)
{
    SCOPED(drop_text) struct text contents = { 0 };
    struct head head = { .totals = frame->totals };
    memcpy(head.version, version, sizeof version);
    text_add_bytes(&contents, (const char *)&head, sizeof head);
    put_text(&contents, frame->program);
    put_text(&contents, frame->stacks);
    VECTOR_EACH (line, &frame->lines) {
        text_add_bytes(&contents, (const char *)line, LINE_FIGURES);
        put_text(&contents, line->place);
        put_text(&contents, line->type);
    }
    return file_write_fully(descriptor, contents.bytes, contents.length);
}

/* A NUL follows `end`. */
struct rest {
    const char *next, *end;
};

static bool take_bytes(struct rest *rest, void *bytes, size_t size)
{
    if ((size_t)(rest->end - rest->next) < size)
        return false;
    memcpy(bytes, rest->next, size);
    rest->next += size;
    return true;
}

static const char *take_text(struct rest *rest)
{
    const char *text = rest->next;
    rest->next += strlen(text);
    rest->next += rest->next < rest->end;
    return text;
}

bool frame_file_read(int descriptor, struct live_frame *frame)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    *frame = (struct live_frame){ .storage = xcalloc((size_t)status.st_size + 1, 1) };
    struct rest rest = { frame->storage, frame->storage + status.st_size };
    struct head head;
    if (pread(descriptor, frame->storage, (size_t)status.st_size, 0) != status.st_size ||
        !take_bytes(&rest, &head, sizeof head) || memcmp(head.version, version, sizeof version) != 0)
        return false;
    frame->totals = head.totals;
    frame->program = take_text(&rest);
    frame->stacks = take_text(&rest);
    for (struct live_line line; take_bytes(&rest, &line, LINE_FIGURES);) {
        line.place = take_text(&rest);
        line.type = take_text(&rest);
        VECTOR_PUSH(&frame->lines, line);
    }
    return true;
}

void drop_live_frame(struct live_frame *frame)
{
    free(frame->lines.items);
    free(frame->storage);
    *frame = (struct live_frame){ 0 };
}
