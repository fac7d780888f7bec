// Memory and who holds it, from the ledger that libcuda keeps.
#include "internal.h"

#define BAR1_USED_BYTES (2 << 20)
// The memory that the driver reserves, on top of what programs can allocate.
#define RESERVED_BYTES (384 << 20)
#define NO_INSTANCE UINT32_MAX

static nvmlMemory_t usage(uint64_t total, uint64_t used) {
  if (used > total) used = total;
  return (nvmlMemory_t){.total = total, .free = total - used, .used = used};
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
  ENTER_DEVICE(memory);
  *memory = usage(device->memory_bytes + RESERVED_BYTES, bytes_used(index_of(device)) + RESERVED_BYTES);
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
  ENTER_DEVICE(memory);
  REQUIRE(memory->version == STRUCT_VERSION(sizeof *memory, 2), NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
  nvmlMemory_t plain = usage(device->memory_bytes, bytes_used(index_of(device)));
  *memory = (nvmlMemory_v2_t){memory->version, plain.total + RESERVED_BYTES, RESERVED_BYTES, plain.free, plain.used};
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *bar1) {
  ENTER_DEVICE(bar1);
  REQUIRE(!device->mig_on, NVML_ERROR_NO_PERMISSION);
  *bar1 = usage(device->bar1_bytes, BAR1_USED_BYTES);
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
  ENTER_DEVICE(current && pending);
  REQUIRE(device->has_ecc, NVML_ERROR_NOT_SUPPORTED);
  *current = *pending = 1;
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, unsigned kind, unsigned since, uint64_t *count) {
  ENTER_DEVICE(count && kind < 2 && since < 2);
  REQUIRE(device->has_ecc, NVML_ERROR_NOT_SUPPORTED);
  *count = 0;
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count,
                                                            nvmlProcessInfo_t *processes) {
  ENTER_DEVICE(count && (processes || !*count));
  REQUIRE(!device->mig_on, NVML_ERROR_NO_PERMISSION);
  unsigned room = *count, gpu = index_of(device);
  *count = 0;
  for (int row = 0; row < rows_taken(); row++) {
    const struct process *process = &ledger->processes[row];
    int64_t bytes = process->context_gpus >> gpu & 1 ? bytes_used_by(row, gpu) : 0;
    if (!bytes) continue;
    if (*count < room) processes[*count] = (nvmlProcessInfo_t){process->pid, bytes, NO_INSTANCE, NO_INSTANCE};
    ++*count;
  }
  return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t, unsigned *, nvmlProcessInfo_t *)
    __attribute__((alias("nvmlDeviceGetComputeRunningProcesses_v2")));

EXPORT nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                             nvmlProcessInfo_t *processes) {
  ENTER_DEVICE(count);
  *count = 0;
  return NVML_SUCCESS;
}
