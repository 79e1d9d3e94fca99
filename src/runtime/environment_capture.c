#define _GNU_SOURCE

#include <footfall/environment_capture.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static const char* known(const char* text) { return text && *text ? text : "unknown"; }

static struct utsname lasting_names;

static void read_lasting_names(void) { uname(&lasting_names); }

// Filled on first use, so that a program that only has markers does no work for it.
static const struct utsname* system_names(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_lasting_names);
  return &lasting_names;
}

static bool copy_system(system_environment_t* env) {
  struct utsname now = {0};  // afresh, since a host can be renamed
  uname(&now);
  env->hostname = strdup(known(now.nodename));
  env->os_name = strdup(known(now.sysname));
  env->os_version = strdup(known(now.release));
  env->architecture = strdup(known(now.machine));
  env->working_directory = getcwd(NULL, 0);
  if (!env->working_directory) env->working_directory = strdup(known(NULL));
  return env->hostname && env->os_name && env->os_version && env->architecture &&
         env->working_directory;
}

static bool copy_variables(system_environment_t* env) {
  size_t count = 0;
  while (environ && environ[count]) ++count;  // clearenv() leaves no list at all
  env->env_names = calloc(count + 1, sizeof(char*));
  env->env_values = calloc(count + 1, sizeof(char*));
  if (!env->env_names || !env->env_values) return false;

  for (size_t i = 0; i < count; ++i) {
    const char* equals = strchr(environ[i], '=');
    if (!equals) continue;  // exec allows such an entry, and getenv never finds it
    const size_t slot = env->env_count++;
    env->env_names[slot] = strndup(environ[i], equals - environ[i]);
    env->env_values[slot] = strdup(equals + 1);
    if (!env->env_names[slot] || !env->env_values[slot]) return false;
  }
  return true;
}

system_environment_t* environment_capture_create(void) {
  system_environment_t* env = calloc(1, sizeof *env);
  if (env && copy_system(env) && copy_variables(env)) return env;
  environment_capture_destroy(env);
  return NULL;
}

void environment_capture_destroy(system_environment_t* env) {
  if (!env) return;
  for (size_t i = 0; i < env->env_count; ++i) {
    free(env->env_names[i]);
    free(env->env_values[i]);
  }
  free(env->env_names);
  free(env->env_values);
  free(env->hostname);
  free(env->os_name);
  free(env->os_version);
  free(env->architecture);
  free(env->working_directory);
  free(env);
}

const char* environment_capture_get_var(const system_environment_t* env, const char* name) {
  for (size_t i = 0; env && name && i < env->env_count; ++i) {
    if (strcmp(env->env_names[i], name) == 0) return env->env_values[i];
  }
  return NULL;
}

void environment_capture_print(const system_environment_t* env) {
  if (!env) return;
  printf("Hostname: %s\nSystem: %s %s\nArchitecture: %s\nWorking directory: %s\nVariables: %zu\n",
         env->hostname, env->os_name, env->os_version, env->architecture, env->working_directory,
         env->env_count);
  for (size_t i = 0; i < env->env_count; ++i) {
    printf("  %s=%s\n", env->env_names[i], env->env_values[i]);
  }
}

uint64_t environment_capture_timestamp_ns(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint32_t environment_capture_process_id(void) { return (uint32_t)getpid(); }

const char* environment_capture_detect_os(void) { return known(system_names()->sysname); }

const char* environment_capture_detect_arch(void) { return known(system_names()->machine); }
