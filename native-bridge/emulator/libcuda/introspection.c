// What works before cuInit: the names of results, and the look-up through which NVIDIA's own bindings find functions.
#include <dlfcn.h>
#include <stdio.h>

#include "session.h"

#define DESCRIPTION(name, value, text) {name, #name, text},
static const struct {
  CUresult result;
  const char *name, *text;
} descriptions[] = {CUDA_RESULTS(DESCRIPTION)};

static CUresult describe(CUresult result, bool by_name, const char **out) {
  REQUIRE(out, CUDA_ERROR_INVALID_VALUE);
  *out = NULL;
  for (size_t index = 0; index < sizeof descriptions / sizeof *descriptions; index++) {
    if (descriptions[index].result == result) *out = by_name ? descriptions[index].name : descriptions[index].text;
  }
  return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT CUresult cuGetErrorName(CUresult result, const char **name) { return describe(result, true, name); }

EXPORT CUresult cuGetErrorString(CUresult result, const char **text) { return describe(result, false, text); }

// Only the current version of each function is emulated, so the version asked for makes no difference.
EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *not_found) {
  REQUIRE(name && function, CUDA_ERROR_INVALID_VALUE);
  char versioned[128];
  snprintf(versioned, sizeof versioned, "%s_v2", name);
  void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *function = dlsym(self, versioned);
  if (!*function) *function = dlsym(self, name);
  dlclose(self);
  if (not_found) *not_found = !*function;
  return CUDA_SUCCESS;
}
