// Hands out the blocks of this process's own arena, and counts them in the ledger.
#pragma once
#include "../common/arena.h"
#include "api.h"

#define GRANULARITY (2ULL << 20)

extern struct arena *own_arena;
extern int own_arena_fd;

CUresult heap_open(void);
CUresult heap_charge(int gpu, uint64_t bytes);
void heap_refund(int gpu, uint64_t bytes);
CUresult heap_allocate(int gpu, uint64_t size, int handle_types, int *index);
void heap_release(int index);
