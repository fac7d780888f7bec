// How the API functions of both libraries fail. In both, 0 is success.
#pragma once

#define REQUIRE(condition, failure)   \
  do {                                \
    if (!(condition)) return failure; \
  } while (0)

#define TRY(call)                \
  do {                           \
    int outcome = (call);        \
    if (outcome) return outcome; \
  } while (0)
