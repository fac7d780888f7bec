#include "activity.h"

#include <math.h>
#include <time.h>

#include "session.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static bool has_context(int gpu) {
  for (int row = 0; row < rows_taken(); row++) {
    if (ledger->processes[row].context_gpus >> gpu & 1 && process_lives(row)) return true;
  }
  return false;
}

double activity(nvmlDevice_t device) {
  int gpu = index_of(device);
  double time = now();
  return has_context(gpu) ? 0.72 + 0.17 * sin(time / 9 + gpu * 0.4) + 0.06 * sin(time / 1.7 + gpu * 2.1) : 0;
}

double accumulated_activity(nvmlDevice_t device) {
  static struct {
    double at, total;
  } seen[MAX_GPUS];
  int gpu = index_of(device);
  double time = now();
  if (seen[gpu].at) seen[gpu].total += activity(device) * (time - seen[gpu].at);
  seen[gpu].at = time;
  return seen[gpu].total;
}
