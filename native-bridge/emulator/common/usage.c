#include "state.h"

// An owner notices only at its next allocation that the last holder of a lingering block has released it.
static int64_t abandoned_bytes(const struct process *process, int gpu) {
  int fd = reopen_fd(process->pid, process->arena_fd);
  if (fd < 0) return 0;
  int64_t bytes = 0;
  struct arena *arena = arena_inode(fd) ? arena_map(fd) : NULL;
  if (arena) {
    for (int index = 0; index < arena->block_count; index++) {
      const struct block *block = &arena->blocks[index];
      if (block->state == BLOCK_LINGERING && block->gpu == gpu && !block_is_held(arena, fd, index)) bytes += block->size;
    }
    arena_unmap(arena);
  }
  close(fd);
  return bytes;
}

int64_t bytes_used_by(int row, int gpu) {
  const struct process *process = &ledger->processes[row];
  int64_t charged = process->bytes[gpu];
  if (!charged || !process_lives(row)) return 0;
  return process->lingering_blocks ? charged - abandoned_bytes(process, gpu) : charged;
}

int64_t bytes_used(int gpu) {
  int64_t bytes = 0;
  for (int row = 0; row < rows_taken(); row++) bytes += bytes_used_by(row, gpu);
  return bytes;
}

bool is_overcommitted(int gpu) {
  // The plain sum takes no system call, and can only be too high.
  int64_t charged = 0, total = machine->gpus[gpu].memory_bytes;
  for (int row = 0; row < rows_taken(); row++) charged += ledger->processes[row].bytes[gpu];
  return charged > total && bytes_used(gpu) > total;
}
