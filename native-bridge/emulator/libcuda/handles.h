#pragma once
#include "memory.h"

// NULL for a handle that was never given out or has been released.
struct memory *memory_of(CUmemGenericAllocationHandle handle);
