#pragma once
#include "session.h"

// A GPU's primary context; no other kind is emulated.
struct context {
  int gpu, retains;
  void *mappings; // A tree of the mappings from cuMemAlloc and cuIpcOpenMemHandle, which end with the context.
};

CUresult current_context(struct context **context);

#define ENTER_CONTEXT()    \
  ENTER();                 \
  struct context *context; \
  TRY(current_context(&context))
