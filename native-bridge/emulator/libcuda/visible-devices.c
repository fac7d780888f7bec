#include "internal.h"

// The machine lists its GPUs by PCI address; CUDA puts the fastest first unless told otherwise.
static int list_in_cuda_order(int gpus[MAX_GPUS]) {
  const char *order = getenv("CUDA_DEVICE_ORDER");
  bool by_speed = !order || strcmp(order, "PCI_BUS_ID") != 0;
  int count = 0;
  for (int gpu = 0; gpu < machine->gpu_count; gpu++) {
    if (machine->gpus[gpu].lost) continue;
    int place = count++;
    for (; by_speed && place > 0 && machine->gpus[gpus[place - 1]].speed < machine->gpus[gpu].speed; place--) {
      gpus[place] = gpus[place - 1];
    }
    gpus[place] = gpu;
  }
  return count;
}

// An entry is an index or the start of exactly one UUID. Returns its GPU, or -1.
static int resolve(const char *entry, size_t length, const int *all, int count) {
  if (strncmp(entry, "GPU-", 4) != 0) {
    char *end;
    long index = strtol(entry, &end, 10);
    return end > entry && index >= 0 && index < count ? all[index] : -1;
  }
  int found = -1, matches = 0;
  for (int index = 0; index < count; index++) {
    if (strncmp(machine->gpus[all[index]].uuid, entry, length) != 0) continue;
    found = all[index];
    matches++;
  }
  return matches == 1 ? found : -1;
}

int list_visible_gpus(int gpus[MAX_GPUS]) {
  const char *entry = getenv("CUDA_VISIBLE_DEVICES");
  if (!entry) return list_in_cuda_order(gpus);

  int all[MAX_GPUS], all_count = list_in_cuda_order(all), count = 0;
  for (uint32_t listed = 0; *entry; entry += *entry == ',') {
    size_t length = strcspn(entry, ",");
    int gpu = resolve(entry, length, all, all_count);
    if (gpu < 0) break;
    if (listed >> gpu & 1) return 0; // Naming a GPU twice makes the whole list invalid.
    listed |= 1u << gpu;
    gpus[count++] = gpu;
    entry += length;
  }
  return count;
}
