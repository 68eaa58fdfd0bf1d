/* memloupe gpu, and the lines about GPUs in the summary and the list of leaks. */
#pragma once

#include "analysis/gpu/findings.h"
#include "views/view.h"

enum gpu_table { GPU_TABLE_DEFAULT, GPU_TABLE_CALLS, GPU_TABLE_MEMORY, GPU_TABLE_FINDINGS };

/* By default the text has all three, and CSV and JSON have the calls. */
void view_gpu(struct view *view, enum gpu_table table);

struct gpu_finding_words {
    const char *title, *remedy;
    char *evidence; /* The caller frees it. */
};

struct gpu_finding_words gpu_finding_words(const struct gpu_finding *finding);
void print_gpu_findings(struct view *view, const struct gpu_findings *findings);
void print_gpu_findings_table(struct view *view, const struct gpu_findings *findings);
/* A line that names the costliest finding. */
void print_gpu_headline(struct view *view);

/* A line among the summary's totals. */
void print_gpu_total(struct view *view);
/* "2 blocks", "2 blocks of pinned memory" or "3 events". The caller frees it. */
char *blocks_label(struct recording *recording, const struct leak *leak);
/* "never freed", and how it is held. */
const char *gpu_leak_phrase(const struct leak *leak);
void print_gpu_losses(struct printer *printer, const struct leak_list *leaks);
/* What frameworks kept in their pools, by the lines that made those grow. */
void print_gpu_pools(struct view *view, const struct leak_list *leaks);
/* The one line for all that vendors hold, and with --show-vendor one for each library. */
void print_vendor_total(struct view *view, const struct leak_list *leaks, uint32_t scan);
