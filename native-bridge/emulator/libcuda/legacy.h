#pragma once
#include "context.h"

// Frees what a context allocated, and closes what it opened.
void legacy_drop_all(struct context *context);
