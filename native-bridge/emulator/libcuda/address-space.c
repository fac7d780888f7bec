#include "internal.h"

static void *mappings;
static CUdeviceptr next_address = 1ULL << 41;

static int compare_ranges(const void *left, const void *right) {
  const struct range *a = left, *b = right;
  if (a->start < b->start) return b->start - a->start < a->size ? 0 : -1;
  return a->start - b->start < b->size ? 0 : 1;
}

void *range_find(void *const *tree, CUdeviceptr start, uint64_t size) {
  void **node = tfind(&(struct range){start, size}, tree, compare_ranges);
  return node ? *node : NULL;
}

void range_add(void **tree, struct range *range) {
  if (!tsearch(range, tree, compare_ranges)) abort();
}

void range_remove(void **tree, struct range *range) { tdelete(range, tree, compare_ranges); }

CUdeviceptr take_addresses(uint64_t size, uint64_t alignment) {
  if (alignment < GRANULARITY) alignment = GRANULARITY;
  CUdeviceptr start = (next_address + alignment - 1) / alignment * alignment;
  // The gap makes an overrun fail instead of landing in the next range.
  next_address = start + size + GRANULARITY;
  return start;
}

struct mapping *mapping_find(CUdeviceptr start, uint64_t size) { return range_find(&mappings, start, size); }

struct mapping *mapping_add(struct range range, struct memory *memory) {
  struct mapping *mapping = allocate_zeroed(sizeof *mapping);
  mapping->range = range;
  mapping->memory = memory;
  range_add(&mappings, &mapping->range);
  return mapping;
}

void mapping_remove(struct mapping *mapping) {
  range_remove(&mappings, &mapping->range);
  memory_drop(mapping->memory);
  free(mapping);
}
