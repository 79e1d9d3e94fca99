// Writes the decoder's records to footfall.
//
// The events of one instant leave together, which is what lets a Receiver resume after a failure.
#pragma once

#include <cstdint>
#include <string>

#include "formats/ctf/protocol.h"

namespace footfall::ctf {

class Sender {
 public:
  template <class... Values>
  void send(Record record, const Values&... values) {
    records_.fixed(record);
    pack(records_, values...);
  }
  void send_event(const TimelineEvent& event);
  void flush();

  // Each sends the last record, and ends the process without taking the library's objects apart.
  [[noreturn]] void finish();
  [[noreturn]] void give_up(Record record, const std::string& problem);

 private:
  ByteWriter records_;
  int64_t instant_ = INT64_MIN;
  size_t instant_start_ = 0;  // where that instant's records begin
};

}  // namespace footfall::ctf
