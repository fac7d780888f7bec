// This process's use of the driver: whether it is initialised, and which GPUs it sees under which ordinals.
#pragma once
#include "../common/ledger.h"
#include "../common/results.h"
#include "api.h"

// Begins an API function: holds the library's lock until the function returns, and fails it if the driver would.
#define ENTER()                                                              \
  __attribute__((cleanup(session_unlock))) bool locked = session_lock(); \
  TRY(session_check(__func__))

bool session_lock(void);
void session_unlock(bool *locked);
CUresult session_check(const char *call);

extern int own_row;
extern int device_count;

// A `device` is a CUDA ordinal in this process. A `gpu` is an index into the machine's GPUs, as NVML counts them.
CUresult gpu_of(CUdevice device, int *gpu);
bool is_visible(int gpu);
// Fills `gpus` as CUDA_DEVICE_ORDER and CUDA_VISIBLE_DEVICES say, and returns how many there are.
int list_visible_gpus(int gpus[MAX_GPUS]);
