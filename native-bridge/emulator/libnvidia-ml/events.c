// Xid events. An event set gets only those raised after it was created.
#include "internal.h"

#define XID_EVENT 0x8ULL
#define POLL_MS 10

typedef struct {
  uint32_t gpus; // One bit for each that is registered.
  int64_t next_xid;
} *nvmlEventSet_t;

EXPORT nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
  ENTER();
  REQUIRE_VALID(set);
  *set = calloc(1, sizeof **set);
  REQUIRE(*set, NVML_ERROR_MEMORY);
  (*set)->next_xid = machine->xid_count;
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  ENTER();
  free(set);
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, uint64_t types, nvmlEventSet_t set) {
  ENTER_DEVICE(set);
  REQUIRE(types == XID_EVENT, NVML_ERROR_NOT_SUPPORTED);
  set->gpus |= 1u << index_of(device);
  return NVML_SUCCESS;
}

static bool take_xid(nvmlEventSet_t set, nvmlEventData_t *event) {
  if (set->next_xid < machine->xid_count - MAX_XIDS) set->next_xid = machine->xid_count - MAX_XIDS;
  while (set->next_xid < machine->xid_count) {
    struct xid xid = machine->xids[set->next_xid++ % MAX_XIDS];
    if (!(set->gpus >> xid.gpu & 1)) continue;
    *event = (nvmlEventData_t){&machine->gpus[xid.gpu], XID_EVENT, xid.code, UINT32_MAX, UINT32_MAX};
    return true;
  }
  return false;
}

EXPORT nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned timeout_ms) {
  ENTER();
  REQUIRE_VALID(set && event);
  for (int64_t left_ms = timeout_ms; !take_xid(set, event); left_ms -= POLL_MS) {
    for (int gpu = 0; gpu < machine->gpu_count; gpu++) {
      if (set->gpus >> gpu & 1) TRY(device_check(&machine->gpus[gpu]));
    }
    REQUIRE(left_ms > 0, NVML_ERROR_TIMEOUT);
    sleep_ms(POLL_MS);
  }
  return NVML_SUCCESS;
}
