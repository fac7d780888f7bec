// What every file of both libraries uses.
#pragma once
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

// How an API function fails. In both libraries, 0 is success.
#define REQUIRE(condition, failure)   \
  do {                                \
    if (!(condition)) return failure; \
  } while (0)

#define TRY(call)                \
  do {                           \
    int outcome = (call);        \
    if (outcome) return outcome; \
  } while (0)
