#include "state.h"

int reopen_fd(int pid, int fd) {
  char path[64];
  if (pid == getpid()) snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  else snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
  return open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

uint64_t arena_inode(int fd) {
  struct stat file;
  int64_t machine_id;
  if (fstat(fd, &file) < 0 || file.st_size != ARENA_BYTES) return 0;
  if (pread(fd, &machine_id, sizeof machine_id, offsetof(struct arena, machine_id)) != sizeof machine_id) return 0;
  return machine_id == machine->id ? file.st_ino : 0;
}

struct arena *arena_map(int fd) {
  void *arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
  if (arena == MAP_FAILED) return NULL;
  // A core dump would otherwise allocate every page of this sparse file.
  madvise(arena, ARENA_BYTES, MADV_DONTDUMP);
  return arena;
}

void arena_unmap(struct arena *arena) { munmap(arena, ARENA_BYTES); }

// An OFD lock belongs to the open file, so it travels over a socket with the fd and ends with the last close.
bool block_pin(int fd, int index) {
  return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = index, .l_len = 1}) == 0;
}

static bool is_pinned(int arena_fd, int index) {
  struct flock lock = {.l_type = F_WRLCK, .l_start = index, .l_len = 1};
  return fcntl(arena_fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

bool block_is_held(const struct arena *arena, int arena_fd, int index) {
  const struct block *block = &arena->blocks[index];
  // In this order, since an importer sets its bit in `importers` before it closes its fd.
  if (block->exported_as_fd && is_pinned(arena_fd, index)) return true;
  for (int row = 0; row < MAX_PROCESSES; row++) {
    if (block->importers[row / 64] >> row % 64 & 1 && process_lives(row)) return true;
  }
  return false;
}
