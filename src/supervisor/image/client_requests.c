#include "supervisor/image/client_requests.h"

#include "base/scoped.h"
#include "ledger/client_requests.h"
#include "ledger/message.h"
#include "recording/writer.h"
#include "supervisor/image/catalog.h"

static void print_message(struct process_image *image, const struct ledger_client_request *record)
{
    const struct supervisor_callbacks *callbacks = &image->run->config->callbacks;
    const struct image_site *site = image_site(image, record->context, NULL);
    struct client_message message = { .process = image->record.id, .text = record->text };
    if (site) {
        message.thread = site->thread;
        message.stack =
            catalog_stack_from(image->run->catalog, image_named_stack(image, record->context), NULL);
    }
    if (callbacks->printed)
        callbacks->printed(callbacks->context, &message);
}

bool client_requests_read(struct process_image *image, const void *bytes, size_t size)
{
    static const enum check_purpose purposes[REQUEST_KIND_COUNT] = {
        [REQUEST_LIST_LEAKS] = CHECK_TO_LIST,
        [REQUEST_LIST_ADDED_LEAKS] = CHECK_TO_LIST_ADDED,
        [REQUEST_LIST_CHANGED_LEAKS] = CHECK_TO_LIST_CHANGED,
        [REQUEST_SUM_UP_LEAKS] = CHECK_TO_SUM_UP,
        [REQUEST_FINAL_CHECK] = CHECK_FINALLY,
    };
    (void)size;
    const struct ledger_client_request *record = bytes;
    if (record->kind >= REQUEST_KIND_COUNT)
        return false;
    if (record->kind == REQUEST_PRINT)
        print_message(image, record);
    else if (record->kind == REQUEST_COUNT_ERRORS)
        image->asks_for_errors = true;
    else if (record->kind == REQUEST_NO_FINAL_CHECK)
        image->declines_final_check = true;
    else
        image->check_purpose = purposes[record->kind];
    return true;
}

static int answer_check(struct process_image *image)
{
    const struct supervisor_callbacks *callbacks = &image->run->config->callbacks;
    struct requested_check check = { .process = image->record.id,
                                     .scan = image->unanswered_scan,
                                     .purpose = image->check_purpose };
    image->unanswered_scan = 0;
    image->check_purpose = CHECK_TO_COUNT;
    if (check.purpose == CHECK_FINALLY)
        image->record.scan = check.scan;
    int answer = callbacks->checked ? callbacks->checked(callbacks->context, &check) : -1;
    memcpy(image->view.header->answer_bytes, check.bytes, sizeof check.bytes);
    memcpy(image->view.header->answer_blocks, check.blocks, sizeof check.blocks);
    return answer;
}

int client_requests_answer(struct process_image *image, int otherwise)
{
    const struct supervisor_callbacks *callbacks = &image->run->config->callbacks;
    if (image->unanswered_scan)
        return answer_check(image);
    if (!image->asks_for_errors || !callbacks->count_errors)
        return otherwise;
    image->asks_for_errors = false;
    image->record.ended = run_time(image->run, ledger_now());
    image_write(image);
    return callbacks->count_errors(callbacks->context, image->record.id);
}
