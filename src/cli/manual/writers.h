/* Writers of the man page and the shells' completions, which follow the table of options. Each writes one
 * file to standard output. */
#pragma once

void write_man_page(void);
void write_bash(void);
void write_zsh(void);
void write_fish(void);
