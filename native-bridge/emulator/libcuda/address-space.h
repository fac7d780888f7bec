// Device addresses. As on a real GPU, the host cannot dereference them: only the copy functions reach their bytes.
#pragma once
#include "memory.h"

struct range {
  CUdeviceptr start;
  uint64_t size;
};

struct mapping {
  struct range range;
  struct memory *memory;
  struct context *context;        // NULL for one made by cuMemMap.
  unsigned char access[MAX_GPUS]; // CU_MEM_ACCESS_FLAGS_PROT_*.
};

// Trees, as in <search.h>, of things that begin with a range. No two ranges in a tree overlap.
void *range_find(void *const *tree, CUdeviceptr start, uint64_t size);
void range_add(void **tree, struct range *range);
void range_remove(void **tree, struct range *range);

// Addresses are never handed out twice, so a stale pointer always fails.
CUdeviceptr take_addresses(uint64_t size, uint64_t alignment);

// Any one mapping that overlaps the range, or NULL.
struct mapping *mapping_find(CUdeviceptr start, uint64_t size);
// The mapping takes over one reference to `memory`.
struct mapping *mapping_add(struct range range, struct memory *memory);
void mapping_remove(struct mapping *mapping);
