#include "state.h"

struct ledger *ledger;
static int ledger_fd = -1;
int own_row = -1;

bool ledger_open(void) {
  ledger_fd = open_state_file("ledger", O_RDWR | O_CREAT);
  if (ledger_fd < 0 || ftruncate(ledger_fd, sizeof *ledger) < 0) return false;
  ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, ledger_fd, 0);
  return ledger != MAP_FAILED;
}

// A process holds a write lock on its row's byte. The kernel drops it however the process ends, SIGKILL included.
static bool lock_row(int row, short type) {
  return fcntl(ledger_fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = row, .l_len = 1}) == 0;
}

bool ledger_join(int arena_fd) {
  // Rows are taken in rotation, so that a reference to a dead process's row does not soon match a new process.
  for (int tries = 0; tries < 2 * MAX_PROCESSES; tries++) {
    int row = ledger->next_row++ % MAX_PROCESSES;
    if (!lock_row(row, F_WRLCK)) continue;
    struct process *process = &ledger->processes[row];
    memset(process, 0, sizeof *process);
    process->arena_fd = arena_fd;
    process->pid = getpid();
    own_row = row;
    return true;
  }
  return false;
}

bool process_lives(int row) {
  if (!ledger->processes[row].pid) return false;
  if (row == own_row || !lock_row(row, F_RDLCK)) return true;
  ledger->processes[row].pid = 0;
  lock_row(row, F_UNLCK);
  return false;
}

void count_call(const char *name) {
  uint64_t hash = 5381;
  for (const char *letter = name; *letter; letter++) hash = hash * 33 + *letter;

  for (int probe = 0; probe < MAX_COUNTERS; probe++) {
    struct counter *counter = &ledger->counters[(hash + probe) % MAX_COUNTERS];
    uint64_t found = 0;
    if (atomic_compare_exchange_strong(&counter->name_hash, &found, hash)) {
      snprintf(counter->name, sizeof counter->name, "%s", name);
    } else if (found != hash) {
      continue;
    }
    counter->count++;
    return;
  }
}
