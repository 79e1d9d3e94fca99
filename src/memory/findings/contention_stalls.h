// What is known of shared cache lines only once every process image has ended.
#pragma once

#include "memory/findings/code_times.h"
#include "memory/findings/process_counts.h"
#include "memory/objects/context.h"

namespace footfall {

// Adds to each process's contentions those with other processes.
void judge_between_processes(std::span<const ImageInfo> images, std::span<ProcessCounts> processes);

// Gives each contention its stall, and adds those to the two tables.
void add_contention_stalls(const MachineCosts& costs, const Catalog& catalog,
                           const Context& context, const CodeTimes& code,
                           std::span<ProcessCounts> processes, CountTable& sites,
                           CountTable& paths);

}  // namespace footfall
