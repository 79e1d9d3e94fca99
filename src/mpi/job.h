#pragma once

#include <cstdint>
#include <string>

namespace footfall::mpi {

// This process's place among the ranks, and messages of any length between them. A rank that waits
// sleeps, where MPI's own calls would spin on a core that another rank's threads could use.
class Job {
 public:
  Job(int& argc, char**& argv);

  int rank() const { return rank_; }
  int size() const { return size_; }
  // Its share of its machine's cores.
  uint32_t cores() const { return cores_; }

  // Rank 0's bytes become everyone's.
  static void broadcast(std::string& bytes);
  static void send(const std::string& bytes, int to);
  static std::string receive(int from);

  // Every rank must come to leave(), unless one calls fail(), which ends them all.
  static void leave();
  [[noreturn]] static void fail(int status);

 private:
  int rank_ = 0;
  int size_ = 1;
  uint32_t cores_ = 1;
};

}  // namespace footfall::mpi
