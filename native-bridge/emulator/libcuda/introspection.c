// What works before cuInit: the names of results, and the look-up through which NVIDIA's own bindings find functions.
#include "internal.h"

#define DESCRIBE(name, value, text) \
  if (result == name) *out = by_name ? #name : text;

static CUresult describe(CUresult result, bool by_name, const char **out) {
  REQUIRE_VALID(out);
  *out = NULL;
  CUDA_RESULTS(DESCRIBE)
  return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGetErrorName(CUresult result, const char **name) { return describe(result, true, name); }

EXPORT CUresult cuGetErrorString(CUresult result, const char **text) { return describe(result, false, text); }

// Only the current version of each function is emulated, so the version asked for makes no difference.
EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *not_found) {
  REQUIRE_VALID(name && function);
  char versioned[128];
  snprintf(versioned, sizeof versioned, "%s_v2", name);
  void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *function = dlsym(self, versioned);
  if (!*function) *function = dlsym(self, name);
  dlclose(self);
  if (not_found) *not_found = !*function;
  return CUDA_SUCCESS;
}
