#pragma once

#include <string>

namespace footfall::test {

// A recording with a chunk for each of its turns, in which a thread calls `solve` in the region
// `step`, and there runs for 200 ns, is blocked for 500 and runnable for 100.
std::string made_up_timeline(int turns);

}  // namespace footfall::test
