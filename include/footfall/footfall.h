/* Markers for programs that run under footfall. Link with -lfootfall.
 * When footfall is not listening they do nothing, in a few instructions. */
#ifndef FOOTFALL_FOOTFALL_H_
#define FOOTFALL_FOOTFALL_H_

/* Bound at load time where the compiler can ask for it: lazy binding would put the dynamic
 * linker's accesses into the recorded part. */
#if defined(__GNUC__) && !defined(__clang__)
#define FOOTFALL_API __attribute__((visibility("default"), noplt))
#elif defined(__GNUC__)
#define FOOTFALL_API __attribute__((visibility("default")))
#else
#define FOOTFALL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* With `--start-paused`, footfall records from each start to the next stop, in every thread of
 * the process. The calls do not nest. Without that option they change nothing. */
FOOTFALL_API void footfall_recording_start(void);
FOOTFALL_API void footfall_recording_stop(void);

#ifdef __cplusplus
}
#endif

#endif /* FOOTFALL_FOOTFALL_H_ */
