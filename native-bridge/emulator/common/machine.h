// The emulated workstation. machine-file.ts writes it, member for member, and rewrites it while programs run.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { MAX_GPUS = 16, MAX_NVLINKS = 18, MAX_XIDS = 64 };
enum { DRIVER_OK, DRIVER_HUNG, DRIVER_UNLOADED, DRIVER_MISMATCH };
enum { P2P_OK, P2P_NOT_ON_GPU, P2P_NOT_IN_TOPOLOGY, P2P_CORRUPTS, P2P_HANGS };

struct nvlink {
  char peer_bus_id[16];
  int64_t to_switch, up, replay_errors, recovery_errors, crc_errors;
};

struct peer {
  int64_t p2p;
  int64_t ancestor; // An nvmlGpuTopologyLevel_t.
};

struct gpu {
  char name[64], uuid[48], serial[16], bus_id[16];
  int64_t pci_device_id, pcie_generation, power_limit_watts;
  int64_t memory_bytes, bar1_bytes, context_bytes;
  int64_t speed; // CUDA numbers the fastest first.
  int64_t has_ecc, has_mig, has_fabric;
  int64_t mig_on, lost;
  int64_t nvlink_count;
  struct nvlink nvlinks[MAX_NVLINKS];
  struct peer peers[MAX_GPUS];
};

struct xid {
  int64_t gpu, code;
};

struct machine {
  char name[32], driver_version[16];
  int64_t id, cuda_version, has_imex_channel;
  int64_t driver_state;
  int64_t driver_loads; // Every call of a session from before the latest load fails.
  int64_t cuda_init_result;
  char failing_call[48];
  int64_t failing_result;
  int64_t gpu_count;
  struct gpu gpus[MAX_GPUS];
  struct xid xids[MAX_XIDS]; // A ring buffer.
  int64_t xid_count;
};

// NULL until machine_open has succeeded, which it does only where IPCSCOPE_EMULATOR_STATE names a state folder.
extern const struct machine *machine;
bool machine_open(void);

int open_state_file(const char *name, int flags);
void sleep_ms(int ms);
void wait_while_driver_hangs(void);
// What a test has told this function to return instead of working, or 0.
int forced_result(const char *call);
bool advertises_p2p(int gpu, int peer);
