// Made-up work, so that a demo's gauges move: a GPU with a context on it follows slow waves, and others idle.
#pragma once
#include "api.h"

// From 0 to 1.
double activity(nvmlDevice_t device);
// Seconds of full activity so far, as this process has seen it; it never goes down.
double accumulated_activity(nvmlDevice_t device);
