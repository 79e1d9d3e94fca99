// The C ABI under the Python package, which alone may use it: python/footfall/_analysis.py mirrors
// this file, and both change together. Nothing throws across it.
#pragma once

#include <cstddef>
#include <cstdint>

#define FOOTFALL_EXPORT [[gnu::visibility("default")]]

extern "C" {

// One reading of some inputs. Text that it gives lasts until the next call with it.
struct FootfallJob;

struct FootfallAccess {
  uint64_t address;
  uint64_t timestamp;
  uint64_t instruction_address;
  uint32_t size;
  uint32_t thread_id;
  uint32_t pid;
  bool is_write;
};

// Null if memory has run out.
FOOTFALL_EXPORT FootfallJob* footfall_job_create();
// It may be in the middle of its accesses.
FOOTFALL_EXPORT void footfall_job_destroy(FootfallJob* job);

// The options of `footfall report`: a line for each, with its name and, unless it is a flag, a word
// for its value.
FOOTFALL_EXPORT const char* footfall_job_options(FootfallJob* job);

// `name` is "input", or one of those. False after an error.
FOOTFALL_EXPORT bool footfall_job_set(FootfallJob* job, const char* name, const char* value);

// A job gives one of these two. The JSON report, or null after an error;
FOOTFALL_EXPORT const char* footfall_job_report(FootfallJob* job);
// or, call by call, its accesses: `capacity` of them, fewer at the end, and -1 after an error.
FOOTFALL_EXPORT int64_t footfall_job_accesses(FootfallJob* job, FootfallAccess* out,
                                              size_t capacity);

// What this machine's Intel PT can do, as simple-pt's ptfeature prints it.
FOOTFALL_EXPORT const char* footfall_job_pt_features(FootfallJob* job);

FOOTFALL_EXPORT const char* footfall_job_error(const FootfallJob* job);
// Takes the oldest warning, or gives null.
FOOTFALL_EXPORT const char* footfall_job_warning(FootfallJob* job);
}
