// The two forms in which memory goes to another process: an fd, or 64 bytes (a FABRIC or a legacy IPC handle).
#pragma once
#include "memory.h"

enum ticket_kind { TICKET_FABRIC = 0x46414252, TICKET_LEGACY = 0x4c454741 };

CUresult export_fd(const struct memory *memory, int *fd);
CUresult import_fd(int fd, struct memory **memory);
void export_ticket(const struct memory *memory, enum ticket_kind kind, void *handle);
CUresult import_ticket(const void *handle, enum ticket_kind kind, struct memory **memory);
