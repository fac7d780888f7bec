#include "internal.h"

// An exported fd is a new open file of the arena. Its file position names the block, and its lock pins it.
CUresult export_fd(const struct memory *memory, int *fd) {
  struct block *block = block_of(memory);
  int opened = reopen_fd(getpid(), own_arena_fd);
  REQUIRE(opened >= 0, CUDA_ERROR_OPERATING_SYSTEM);
  if (lseek(opened, (off_t)block->serial * MAX_BLOCKS + memory->index, SEEK_SET) < 0 ||
      !block_pin(opened, memory->index)) {
    close(opened);
    return CUDA_ERROR_OPERATING_SYSTEM;
  }
  block->exported_as_fd = true;
  *fd = opened;
  return CUDA_SUCCESS;
}

CUresult import_fd(int fd, struct memory **memory) {
  off_t position = lseek(fd, 0, SEEK_CUR);
  REQUIRE(position >= 0, errno == EBADF ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_INVALID_VALUE);
  return memory_import(fd, position % MAX_BLOCKS, position / MAX_BLOCKS, true, memory);
}

struct ticket {
  int64_t machine_id;
  uint64_t inode;
  uint32_t kind, row, index, serial;
};
_Static_assert(sizeof(struct ticket) <= sizeof(CUipcMemHandle), "a ticket fits in a handle");

void export_ticket(const struct memory *memory, enum ticket_kind kind, void *handle) {
  struct ticket ticket = {machine->id, own_arena->inode, kind, own_row, memory->index, block_of(memory)->serial};
  memset(handle, 0, sizeof(CUipcMemHandle));
  memcpy(handle, &ticket, sizeof ticket);
}

CUresult import_ticket(const void *handle, enum ticket_kind kind, struct memory **memory) {
  struct ticket ticket;
  memcpy(&ticket, handle, sizeof ticket);
  bool ours = ticket.machine_id == machine->id && ticket.kind == kind && ticket.row < MAX_PROCESSES;
  REQUIRE_VALID(ours && process_lives(ticket.row));
  REQUIRE(kind != TICKET_LEGACY || ticket.inode != own_arena->inode, CUDA_ERROR_INVALID_CONTEXT);

  const struct process *owner = &ledger->processes[ticket.row];
  int fd = reopen_fd(owner->pid, owner->arena_fd);
  REQUIRE(fd >= 0, errno == EMFILE ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_ERROR_INVALID_VALUE);
  CUresult result = CUDA_ERROR_INVALID_VALUE;
  if (arena_inode(fd) == ticket.inode) result = memory_import(fd, ticket.index, ticket.serial, false, memory);
  close(fd);
  TRY(result);

  if (is_visible(block_of(*memory)->gpu)) return CUDA_SUCCESS;
  memory_drop(*memory);
  return kind == TICKET_FABRIC ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_VALUE;
}
