/* Uses environment_capture.h as MemSysExplorer's users do. It is also compiled as C89. */
#define _GNU_SOURCE

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "environment_capture.h"

#define CHECK(condition) \
  if (!(condition)) return fprintf(stderr, "line %d\n", __LINE__), 1

int main(void) {
  static char* odd[] = {"NO_EQUALS_SIGN", "TWICE=first", "TWICE=second", NULL};
  system_environment_t* env = environment_capture_create();
  CHECK(env != NULL);
  environment_capture_print(env);
  setenv("MADE_UP_TOKEN", "later", 1);
  CHECK(strcmp(environment_capture_get_var(env, "MADE_UP_TOKEN"), "a=b") == 0);
  CHECK(strcmp(environment_capture_get_var(env, "EMPTY"), "") == 0);
  CHECK(environment_capture_get_var(env, "MADE_UP") == NULL);
  CHECK(environment_capture_get_var(env, NULL) == NULL);
  CHECK(environment_capture_get_var(NULL, "EMPTY") == NULL);
  CHECK(strcmp(env->os_name, environment_capture_detect_os()) == 0);
  CHECK(strcmp(env->architecture, environment_capture_detect_arch()) == 0);
  CHECK(environment_capture_process_id() == (uint32_t)getpid());
  CHECK(labs((long)(environment_capture_timestamp_ns() / 1000000000) - time(NULL)) < 60);
  environment_capture_destroy(env);

  environ = odd;
  env = environment_capture_create();
  CHECK(env->env_count == 2 && strcmp(environment_capture_get_var(env, "TWICE"), "first") == 0);
  environment_capture_destroy(env);

  environ = NULL;
  env = environment_capture_create();
  CHECK(env->env_count == 0);
  environment_capture_destroy(env);
  environment_capture_destroy(NULL);
  environment_capture_print(NULL);
  return 0;
}
