// This process's use of one block, its own or a peer's. Handles and mappings each count as a reference.
#pragma once
#include "../common/arena.h"
#include "api.h"

struct memory {
  struct arena *arena;
  int index, references;
  struct attachment *attachment; // NULL unless it was imported.
};

static inline struct block *block_of(const struct memory *memory) { return &memory->arena->blocks[memory->index]; }

CUresult memory_create(int gpu, uint64_t size, int handle_types, struct memory **memory);
// `fd` is any open file of the owner's arena. Unless that file pins the block, the owner must still have it.
CUresult memory_import(int fd, int index, uint32_t serial, bool pinned, struct memory **memory);
void memory_drop(struct memory *memory);

// Ends the process if there is no memory even for bookkeeping.
void *allocate_zeroed(size_t size);
