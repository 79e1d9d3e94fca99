// footfall-ctf decodes CTF traces for footfall, which starts it. See formats/ctf/protocol.h.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "base/input.h"
#include "formats/ctf/decoder/graph.h"
#include "formats/ctf/decoder/limits.h"
#include "formats/ctf/decoder/merger.h"

namespace footfall::ctf {

namespace {

Request read_request() {
  Input input = open_file("-");
  ByteReader in(input.peek(SIZE_MAX));
  Request request;
  unpack(in, request);
  return request;
}

void check(Streams& streams, Sender& sender) {
  std::optional<Extent> extent;
  for (const std::unique_ptr<Stream>& stream : streams) {
    while (const bt_message* message = stream->next()) {
      const std::optional<int64_t> time = stream->time_of(message);
      if (!time) continue;
      if (!extent) extent = {stream->class_id(), stream->cpu(), *time, *time};
      extent->last_ns = std::max(extent->last_ns, *time);
    }
  }
  if (extent) sender.send(Record::kExtent, *extent);
}

[[noreturn]] void serve(const Request& request, Sender& sender) {
  limit_process(request.sources);
  sender.send(Record::kStarted, kReadsCtf2);
  sender.flush();
  if (request.task == Request::Task::kIdentify) {
    for (const Source& source : request.sources) {
      sender.send(Record::kIdentity, identity_of(source.folders.at(0)));
      sender.flush();
      note_progress();
    }
    sender.finish();
  }
  with_streams(request, [&](Streams& streams) {
    sender.send(Record::kOpened);
    sender.flush();
    request.task == Request::Task::kMerge ? merge(request, streams, sender)
                                          : check(streams, sender);
    sender.finish();
  });
  throw BadData("libbabeltrace2 gives no streams");
}

int run() {
  if (::isatty(STDIN_FILENO) != 0) throw UsageError("only footfall itself runs this program");
  const Request request = read_request();
  Sender sender;
  try {
    serve(request, sender);
  } catch (const BadData& error) {
    sender.give_up(Record::kDamaged, error.what());
  } catch (const std::bad_alloc&) {
    sender.give_up(Record::kDamaged, "it takes more memory than a trace of its size can need");
  } catch (const Error& error) {
    sender.give_up(Record::kFailed, error.what());
  }
}

}  // namespace

}  // namespace footfall::ctf

int main() {
  try {
    return footfall::ctf::run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "footfall-ctf: %s\n", error.what());
    return 1;
  }
}
