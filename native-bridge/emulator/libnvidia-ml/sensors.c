#include "internal.h"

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

enum { NVML_TEMPERATURE_GPU = 0 };
enum { NVML_PSTATE_0 = 0, NVML_PSTATE_8 = 8 };

EXPORT nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization) {
  ENTER_DEVICE(utilization);
  REQUIRE(!device->mig_on, NVML_ERROR_NOT_SUPPORTED);
  double load = activity(device);
  *utilization = (nvmlUtilization_t){.gpu = 100 * load, .memory = 55 * load};
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, int sensor, unsigned *celsius) {
  ENTER_DEVICE(celsius && sensor == NVML_TEMPERATURE_GPU);
  *celsius = 31 + index_of(device) * 5 % 7 + 40 * activity(device);
  return NVML_SUCCESS;
}

NUMBER_GETTER(nvmlDeviceGetPowerUsage, true, device->power_limit_watts * (90 + 880 * activity(device)))
NUMBER_GETTER(nvmlDeviceGetPowerManagementLimit, true, device->power_limit_watts * 1000)
NUMBER_GETTER(nvmlDeviceGetEnforcedPowerLimit, true, device->power_limit_watts * 1000)
NUMBER_GETTER(nvmlDeviceGetPerformanceState, true, activity(device) ? NVML_PSTATE_0 : NVML_PSTATE_8)
NUMBER_GETTER(nvmlDeviceGetFanSpeed, !device->has_mig, 30 + 45 * activity(device))

EXPORT nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, int clock, unsigned *megahertz) {
  ENTER_DEVICE(megahertz);
  *megahertz = activity(device) ? 1980 : 210;
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period_us) {
  ENTER_DEVICE(percent && period_us);
  *percent = 0;
  *period_us = 200000;
  return NVML_SUCCESS;
}

EXPORT nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t, unsigned *, unsigned *)
    __attribute__((alias("nvmlDeviceGetEncoderUtilization")));
