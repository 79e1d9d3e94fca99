#include "mpi/job.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "metadata/machine.h"

namespace footfall::mpi {

namespace {

constexpr size_t kMostMessageBytes = 1 << 30;  // MPI counts in ints

void sleep_until_done(MPI_Request& request) {
  using std::chrono::microseconds;
  int is_done = 0;
  for (microseconds pause(10);
       MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
       is_done == 0;) {
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, microseconds(5000));
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Once its length has come, both sides are ready and blocking calls are fastest.
template <class Bytes, class Transfer>
void in_pieces(Bytes& bytes, Transfer transfer) {
  for (size_t at = 0; at < bytes.size(); at += kMostMessageBytes)
    transfer(&bytes[at], static_cast<int>(std::min(bytes.size() - at, kMostMessageBytes)));
}

}  // namespace

// An error in any of MPI's calls ends the job, with MPI's own message.
Job::Job(int& argc, char**& argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm machine{};
  int neighbours = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &neighbours);
  MPI_Comm_free(&machine);
  cores_ = std::clamp(std::thread::hardware_concurrency() / neighbours, 1U, usable_cores());
}

void Job::broadcast(std::string& bytes) {
  uint64_t length = bytes.size();
  MPI_Request request{};
  MPI_Ibcast(&length, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD, &request);
  sleep_until_done(request);
  bytes.resize(length);
  in_pieces(bytes,
            [](char* piece, int count) { MPI_Bcast(piece, count, MPI_BYTE, 0, MPI_COMM_WORLD); });
}

void Job::send(const std::string& bytes, int to) {
  const uint64_t length = bytes.size();
  MPI_Request request{};
  MPI_Issend(&length, 1, MPI_UINT64_T, to, 0, MPI_COMM_WORLD, &request);
  sleep_until_done(request);
  in_pieces(bytes, [to](const char* piece, int count) {
    MPI_Send(piece, count, MPI_BYTE, to, 0, MPI_COMM_WORLD);
  });
}

std::string Job::receive(int from) {
  uint64_t length = 0;
  MPI_Request request{};
  MPI_Irecv(&length, 1, MPI_UINT64_T, from, 0, MPI_COMM_WORLD, &request);
  sleep_until_done(request);
  std::string bytes(length, 0);
  in_pieces(bytes, [from](char* piece, int count) {
    MPI_Recv(piece, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
  return bytes;
}

void Job::leave() { MPI_Finalize(); }

void Job::fail(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace footfall::mpi
