#include "capture/native/supervisor/transfer.h"

#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <string>
#include <vector>

#include "capture/native/protocol/proc_files.h"
#include "capture/native/supervisor/tracee.h"

namespace footfall::native {

namespace {

// The kernel moves no more in one call.
constexpr uint64_t kMostTransferBytes = INT_MAX / kPageBytes * kPageBytes;

std::string path_of_descriptor(pid_t tid, uint64_t descriptor) {
  return proc_path(tid, "fd/") + std::to_string(static_cast<int>(descriptor));
}

// Such as /dev/zero and /dev/urandom.
bool is_memory_device(const std::string& path) {
  struct stat status {};
  constexpr unsigned kKernelLog = 11;  // It gives one message for each call.
  return ::stat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) &&
         major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) != kKernelLog;
}

bool is_stream_socket(const std::string& path) {
  std::array<char, 32> name{};
  ::getxattr(path.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  const std::string_view protocol = name.data();
  return protocol.starts_with("TCP") || protocol == "UNIX-STREAM";
}

bool copy_from(pid_t tid, uint64_t address, void* out, size_t bytes) {
  const iovec ours{out, bytes};
  const iovec theirs{std::bit_cast<void*>(address), bytes};
  return ::process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == static_cast<ssize_t>(bytes);
}

}  // namespace

// `list` has the address and the length of an array of iovec.
void Transfer::read_buffers(pid_t tid, const Buffer& list) {
  std::vector<Buffer> buffers(std::min<uint64_t>(list.bytes, IOV_MAX));
  if (copy_from(tid, list.address, buffers.data(), buffers.size() * sizeof(Buffer)))
    rest_.assign(buffers.begin(), buffers.end());
}

std::optional<Transfer> Transfer::of(pid_t tid, long number, const Arguments& arguments,
                                     uint64_t moved) {
  const auto& [first, second, third, fourth, fifth, sixth] = arguments;
  Transfer transfer;
  transfer.number_ = number;
  transfer.descriptor_ = first;
  switch (number) {
    case SYS_read:
      if (moved < third && is_memory_device(path_of_descriptor(tid, first)))
        transfer.rest_ = {{second, third}};
      break;
    case SYS_recvfrom:
      if ((fourth & (MSG_WAITALL | MSG_PEEK | MSG_OOB)) != MSG_WAITALL ||
          !is_stream_socket(path_of_descriptor(tid, first)))
        break;
      [[fallthrough]];
    case SYS_sendto:
      transfer.flags_ = fourth;
      [[fallthrough]];
    case SYS_write:
      transfer.rest_ = {{second, third}};
      break;
    case SYS_getrandom:
      transfer.flags_ = third;
      transfer.rest_ = {{first, second}};
      break;
    case SYS_writev:
      transfer.number_ = SYS_write;
      transfer.read_buffers(tid, {second, third});
      break;
    case SYS_sendmsg:
      // Its control messages have gone with the first bytes.
      transfer.number_ = SYS_sendto;
      transfer.flags_ = third;
      if (msghdr message{}; copy_from(tid, second, &message, sizeof message))
        transfer.read_buffers(tid, {std::bit_cast<uint64_t>(message.msg_iov), message.msg_iovlen});
      break;
    case SYS_io_uring_enter:
      // A timeout may have ended any other wait, and that must not begin again.
      if (moved == static_cast<uint32_t>(second) && static_cast<uint32_t>(third) == 1 &&
          (fourth & (IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG)) == IORING_ENTER_GETEVENTS)
        transfer.wait_ = Arguments{first, 0, third, fourth, fifth, sixth};
      break;
    default:
      break;
  }
  if (transfer.number_ == SYS_sendto) {
    // The program counts its calls without copies. A socket raises no signal once bytes have gone.
    if ((transfer.flags_ & MSG_ZEROCOPY) != 0) return std::nullopt;
    transfer.flags_ = (transfer.flags_ & ~uint64_t{MSG_FASTOPEN}) | MSG_NOSIGNAL;
  }
  for (uint64_t room = kMostTransferBytes; Buffer & buffer : transfer.rest_)
    room -= buffer.bytes = std::min(buffer.bytes, room);
  transfer.advance(moved);
  // The process's filter might end it for a call that it never makes itself.
  if (transfer.is_done() || (transfer.number_ != number && has_own_filter(tid)))
    return std::nullopt;
  return transfer;
}

void Transfer::advance(uint64_t bytes) {
  moved_ += bytes;
  for (; !rest_.empty() && rest_.front().bytes <= bytes; rest_.pop_front())
    bytes -= rest_.front().bytes;
  if (rest_.empty()) return;
  rest_.front().address += bytes;
  rest_.front().bytes -= bytes;
}

Transfer::Arguments Transfer::next_arguments() const {
  if (wait_) return *wait_;
  const auto [address, bytes] = rest_.front();
  if (number_ == SYS_getrandom) return {address, bytes, flags_};
  return {descriptor_, address, bytes, flags_};
}

}  // namespace footfall::native
