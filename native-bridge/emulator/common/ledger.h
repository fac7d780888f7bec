// What the kernel module would know: which processes use which GPU, and how much of it. Every process that has
// loaded either library shares it. Each writes only its own row, so that no death or stall can block the others.
#pragma once
#include <stdatomic.h>

#include "machine.h"

enum { MAX_PROCESSES = 256, MAX_COUNTERS = 256 };

// state-folder.ts reads these from the start of the file.
struct counter {
  _Atomic uint64_t name_hash, count;
  char name[48];
};

struct process {
  _Atomic int pid; // 0 for a row that is not in use.
  int arena_fd;
  _Atomic uint32_t context_gpus; // One bit for each GPU.
  _Atomic uint32_t lingering_blocks;
  _Atomic int64_t bytes[MAX_GPUS];
};

struct ledger {
  struct counter counters[MAX_COUNTERS];
  _Atomic uint32_t next_row;
  struct process processes[MAX_PROCESSES];
};

extern struct ledger *ledger;

bool ledger_open(void);
// Takes a row for this process until it ends. Returns its number, or -1 when all are taken.
int ledger_join(int arena_fd);
bool process_lives(int row);
// One more than the highest row that has ever been taken.
static inline int rows_taken(void) { return ledger->next_row < MAX_PROCESSES ? ledger->next_row : MAX_PROCESSES; }
void count_call(const char *name);
