#include "views/export/sarif_rules.h"

#include "base/memory.h"

static const char access_help[] = "Compare the access with the size of the block and, if the block was "
                                  "freed, with the stack that freed it.";

const struct sarif_rule sarif_rules[] = {
    [LEAK_DEFINITE] = { "leak-definite", "error", "Memory leak",
                        "Nothing points to these blocks any more, so the program can never free them.",
                        "Follow the blocks from this line, and free them before the last pointer to them is "
                        "overwritten or goes out of scope." },
    [LEAK_INDIRECT] = { "leak-indirect", "warning", "Memory held only by leaked memory",
                        "Only lost blocks point to these blocks.",
                        "Fix the definite leaks first. When the block that holds these is freed, free these "
                        "too." },
    [LEAK_POSSIBLE] = { "leak-possible", "warning", "Possible memory leak",
                        "Pointers lead only into the middle of these blocks, perhaps by chance.",
                        "Free the blocks. If the program keeps them by an inner pointer on purpose, add a "
                        "suppression." },
    [RULE_UNRELEASED] = { "leak-gpu", "error", "GPU memory leak",
                          "GPU memory or an OpenCL object was never released.",
                          "Release it with the matching call, such as cudaFree or clReleaseMemObject, before "
                          "the program exits." },
    [RULE_FIRST_BAD_CALL +
        BAD_FREE_INVALID] = { "invalid-free", "error", "Invalid free",
                              "What was freed is not the start of a block from the allocator.",
                              "Free only the pointer that the allocator returned, and not one that was moved "
                              "or that points to a variable." },
    [RULE_FIRST_BAD_CALL +
        BAD_FREE_DOUBLE] = { "double-free", "error", "Double free", "A block was freed twice.",
                             "Decide which of the two places owns the block, and free it only there." },
    [RULE_FIRST_BAD_CALL +
        BAD_FREE_MISMATCHED] = { "mismatched-free", "error", "Mismatched free",
                                 "A block was freed by the wrong function.",
                                 "Pair malloc with free, new with delete, and new[] with delete[]." },
    [RULE_FIRST_BAD_CALL + BAD_SIZE] = { "negative-size", "error", "Negative size",
                                         "An allocation's size was negative.",
                                         "Check the arithmetic that gives the size for an overflow, or for "
                                         "an error result that was taken as a length." },
    [RULE_FIRST_BAD_CALL + BAD_READ] = { "invalid-read", "error", "Invalid read",
                                         "Memory was read outside of any live block.", access_help },
    [RULE_FIRST_BAD_CALL + BAD_WRITE] = { "invalid-write", "error", "Invalid write",
                                          "Memory was written outside of any live block.", access_help },
    [RULE_FIRST_BAD_CALL + BAD_BUFFER] = { "invalid-buffer", "error", "Invalid buffer",
                                           "A system call was given memory outside of any live block.",
                                           access_help },
    [RULE_FIRST_BAD_CALL + BAD_OVERLAP] = { "overlapping-copy", "error", "Overlapping copy",
                                            "A copy's source and destination overlap.",
                                            "Use memmove, which allows that." },
    [RULE_FIRST_BAD_CALL +
        BAD_POOL] = { "unknown-pool", "error", "Unknown pool", "A request named a pool that does not exist.",
                      "Create the pool before its first use, and do not use it after it is destroyed." },
    [RULE_FIRST_BAD_CALL + BAD_CHECK] = { "failed-check", "error", "Failed check",
                                          "A range that the program asked about is not in a live block.",
                                          access_help },
};

json_t *sarif_rules_json(void)
{
    json_t *list = json_array();
    for (const struct sarif_rule *rule = sarif_rules; rule < sarif_rules + COUNT_OF(sarif_rules); rule++)
        json_array_append_new(list, json_pack("{ss s{ss} s{ss} s{ss} s{ss}}", "id", rule->id,
                                              "shortDescription", "text", rule->title, "fullDescription",
                                              "text", rule->description, "help", "text", rule->help,
                                              "defaultConfiguration", "level", rule->level));
    return list;
}
