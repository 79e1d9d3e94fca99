/* A snapshot of a process's surroundings, with MemSysExplorer's interface. Link with -lfootfall.
 * Values are the real ones, credentials included; `footfall meta env` gives a form to share. */
#ifndef FOOTFALL_ENVIRONMENT_CAPTURE_H_
#define FOOTFALL_ENVIRONMENT_CAPTURE_H_

#include <stddef.h>
#include <stdint.h>

#include "footfall.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It owns its strings. None is NULL; what cannot be found out is "unknown". */
typedef struct {
  char* hostname;
  char* os_name;      /* uname -s */
  char* os_version;   /* uname -r */
  char* architecture; /* uname -m */
  char* working_directory;
  char** env_names;
  char** env_values;
  size_t env_count;
} system_environment_t;

/* NULL if memory runs out. As with getenv, no other thread may be changing the environment. */
FOOTFALL_API system_environment_t* environment_capture_create(void);

/* Does nothing with NULL. */
FOOTFALL_API void environment_capture_destroy(system_environment_t* env);

/* The value at the time of the snapshot, which owns it. NULL if the variable was not set, or if an
 * argument is NULL. */
FOOTFALL_API const char* environment_capture_get_var(const system_environment_t* env,
                                                     const char* name);

/* To standard output, for people to read. */
FOOTFALL_API void environment_capture_print(const system_environment_t* env);

/* Now, since 1970. */
FOOTFALL_API uint64_t environment_capture_timestamp_ns(void);

FOOTFALL_API uint32_t environment_capture_process_id(void);

/* As os_name and architecture above. The strings last for ever, and any thread may ask. */
FOOTFALL_API const char* environment_capture_detect_os(void);
FOOTFALL_API const char* environment_capture_detect_arch(void);

#ifdef __cplusplus
}
#endif

#endif /* FOOTFALL_ENVIRONMENT_CAPTURE_H_ */
