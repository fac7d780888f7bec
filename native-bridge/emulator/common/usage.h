// How much of a GPU's memory is in use, as both libraries report it.
#pragma once
#include "ledger.h"

// 0 for a process that has ended.
int64_t bytes_used_by(int row, int gpu);
int64_t bytes_used(int gpu);
bool is_overcommitted(int gpu);
