// Building a WindowSeries in bounded memory.
#pragma once

#include <cstddef>

#include "memory/core/report.h"

namespace footfall {

constexpr size_t kMaxSeriesBuckets = 1024;

void merge_into(WindowBucket& bucket, const WindowBucket& more);

// Returns the most windows that the next append() may cover.
uint64_t room_in_bucket(const WindowSeries& series);

// Adds `windows` consecutive windows, which `values` sums up.
void append(WindowSeries& series, const WindowBucket& values, uint64_t windows);
void append(WindowSeries& series, uint32_t value);

// Joins neighbouring buckets until there are at most `most`.
void coarsen(WindowSeries& series, size_t most);

}  // namespace footfall
