/* Unwinds the copies of the threads' stacks, so that their words can be named after variables. */
#include "supervisor/inspect/linking.h"
#include "symbols/unwinding.h"

enum { WORD = 8, MOST_FRAMES = 256, FRAME_POINTER = 6, STACK_POINTER = 7, GENERAL_REGISTERS = 16 };

/* rbx, rbp and r12 to r15. */
enum { CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12 };

static uint64_t stack_word(const struct captured_stack *stack, uint64_t address)
{
    return address - stack->start < stack->size / WORD * WORD ? stack->words[(address - stack->start) / WORD]
                                                              : 0;
}

void frames_add(struct heap_graph *graph, const struct capture *capture, const module_list *modules,
                void (*visit)(void *context, unsigned number, uint64_t value), void *context)
{
    for (size_t i = 0; i < capture->stacks.count; i++) {
        struct subject_thread thread = capture->subject->threads.items[i];
        uint64_t *registers = thread.registers;
        /* As a return address is, it is then one past an address inside its instruction. */
        uint64_t address = thread.pc + 1;
        for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
            uint32_t number = modules_number_at(modules, address - 1);
            const struct graph_module *module = graph_module(graph, number);
            struct unwind_rule rule;
            if (!module->file || !unwind_rule_at(module->file, address - 1 - module->bias, &rule) ||
                rule.base >= GENERAL_REGISTERS)
                break;
            uint64_t end = registers[rule.base] + rule.offset;
            if (end <= registers[STACK_POINTER])
                break;
            VECTOR_PUSH(&graph->frames, (struct graph_frame){ number, address, registers[STACK_POINTER],
                                                              registers[FRAME_POINTER], end });
            for (unsigned k = 0; k < GENERAL_REGISTERS; k++) {
                if (!depth || CALLEE_SAVED >> k & 1)
                    visit(context, k, registers[k]);
                if (rule.saved_at[k])
                    registers[k] = stack_word(&capture->stacks.items[i], end + rule.saved_at[k]);
            }
            registers[STACK_POINTER] = end;
            address = rule.return_at ? stack_word(&capture->stacks.items[i], end + rule.return_at) : 0;
        }
    }
}
