// Finding devices, and what does not change about them.
#include "internal.h"

EXPORT nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  ENTER();
  REQUIRE_VALID(count);
  *count = machine->gpu_count;
  return NVML_SUCCESS;
}

static nvmlReturn_t give_handle(unsigned index, nvmlDevice_t *device) {
  REQUIRE_VALID(device && index < machine->gpu_count);
  TRY(device_check(&machine->gpus[index]));
  *device = &machine->gpus[index];
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
  ENTER();
  return give_handle(index, device);
}

EXPORT nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
  ENTER();
  REQUIRE_VALID(uuid);
  for (int index = 0; index < machine->gpu_count; index++) {
    if (strcmp(machine->gpus[index].uuid, uuid) == 0) return give_handle(index, device);
  }
  return NVML_ERROR_NOT_FOUND;
}

NUMBER_GETTER(nvmlDeviceGetIndex, true, index_of(device))
NUMBER_GETTER(nvmlDeviceIsMigDeviceHandle, true, 0)
NUMBER_GETTER(nvmlDeviceGetPersistenceMode, true, 1)
NUMBER_GETTER(nvmlDeviceGetComputeMode, true, 0)
NUMBER_GETTER(nvmlDeviceGetDisplayActive, true, 0)

EXPORT nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned size) {
  ENTER_DEVICE(name);
  return copy_text(name, size, device->name);
}

EXPORT nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned size) {
  ENTER_DEVICE(uuid);
  return copy_text(uuid, size, device->uuid);
}

EXPORT nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned size) {
  ENTER_DEVICE(serial);
  REQUIRE(*device->serial, NVML_ERROR_NOT_SUPPORTED);
  return copy_text(serial, size, device->serial);
}

// NVML spells an address in capitals and with a longer domain than /sys does.
void fill_pci_info(nvmlPciInfo_t *info, const char *bus_id, unsigned device_id) {
  *info = (nvmlPciInfo_t){.pciDeviceId = device_id << 16 | 0x10de};
  sscanf(bus_id, "%4x:%2x:%2x", &info->domain, &info->bus, &info->device);
  snprintf(info->busIdLegacy, sizeof info->busIdLegacy, "%04X:%02X:%02X.0", info->domain, info->bus, info->device);
  snprintf(info->busId, sizeof info->busId, "%08X:%02X:%02X.0", info->domain, info->bus, info->device);
}

EXPORT nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *info) {
  ENTER_DEVICE(info);
  fill_pci_info(info, device->bus_id, device->pci_device_id);
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
  ENTER_DEVICE(current && pending);
  REQUIRE(device->has_mig || device->mig_on, NVML_ERROR_NOT_SUPPORTED);
  *current = *pending = device->mig_on;
  return NVML_SUCCESS;
}
