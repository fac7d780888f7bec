// All the GPU memory that one process has allocated lies in one sparse memfd, its arena, after a table of blocks.
// Allocating and importing therefore cost no fd and no mapping each, and the memory goes when its last user dies.
#pragma once
#include <stddef.h>

#include "ledger.h"

#define ARENA_BYTES (1ULL << 39)
#define ARENA_DATA_START (1ULL << 23)
enum { MAX_BLOCKS = 1 << 16 };

// A block is lingering when its owner has released it, but an exported fd or an importer still holds it.
enum { BLOCK_FREE, BLOCK_OWNED, BLOCK_LINGERING };

struct block {
  uint64_t offset, size;
  uint32_t serial; // Differs from that of every earlier block at this index.
  _Atomic int state;
  int gpu, handle_types, next_free;
  _Atomic bool exported_as_fd;
  _Atomic uint64_t importers[MAX_PROCESSES / 64]; // One bit for each row of the ledger.
};

struct arena {
  int64_t machine_id;
  uint64_t inode;
  _Atomic int block_count;
  struct block blocks[MAX_BLOCKS];
};
_Static_assert(sizeof(struct arena) <= ARENA_DATA_START, "the table ends before the data begins");

// Reopens a process's fd. Unlike pidfd_getfd, this needs no ptrace permission beyond being the same user.
int reopen_fd(int pid, int fd);
// The inode of an arena of this workstation, or 0 for any other fd.
uint64_t arena_inode(int fd);
// NULL on failure. The mapping outlives the fd.
struct arena *arena_map(int fd);
void arena_unmap(struct arena *arena);

// Makes the open file behind `fd` hold a block until its last copy is closed, wherever that copy has travelled.
bool block_pin(int fd, int index);
bool block_is_held(const struct arena *arena, int arena_fd, int index);
