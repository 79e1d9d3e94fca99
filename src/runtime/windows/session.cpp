#include "runtime/windows/session.h"

#include <cstring>
#include <cwchar>
#include <utility>

namespace footfall::runtime {

namespace {

constexpr GUID kThreadEvents = {
    0x3d6fa8d1, 0xfe05, 0x11d0, {0x9d, 0xda, 0x00, 0xc0, 0x4f, 0xd7, 0xba, 0x7c}};
constexpr GUID kPerfInfoEvents = {
    0xce1dbfb4, 0x137e, 0x4da6, {0x87, 0xb0, 0x3f, 0x59, 0xaa, 0x10, 0x2c, 0xbc}};
constexpr GUID kLostEvents = {
    0x6a399ae0, 0x4bc6, 0x4de9, {0x87, 0x0b, 0x36, 0x57, 0xf8, 0x94, 0x7e, 0x7e}};
constexpr GUID kMarkerEvents = {
    0x5d1f0c6e, 0x93b7, 0x4a52, {0xa6, 0x1d, 0x0e, 0x74, 0xc8, 0x3b, 0x59, 0xf2}};

constexpr UCHAR kContextSwitch = 36;
constexpr UCHAR kCallEntry = 51;
constexpr UCHAR kCallExit = 52;
constexpr UCHAR kBeginMarker = 10;
constexpr UCHAR kEndMarker = 11;

constexpr size_t kKeptSpans = 1 << 16;
constexpr DWORD kMostWaitMilliseconds = 5000;
constexpr DWORD kFlushEveryMilliseconds = 20;
constexpr size_t kMostSessions = 64;

// The name goes after the properties, and a log file's after that.
struct Properties : EVENT_TRACE_PROPERTIES {
  Properties() : EVENT_TRACE_PROPERTIES{} {
    Wnode.BufferSize = sizeof *this;
    LoggerNameOffset = sizeof(EVENT_TRACE_PROPERTIES);
  }

  wchar_t name[1024]{};
  wchar_t file[1024]{};
};

using SessionName = std::array<wchar_t, 32>;

SessionName name_for(DWORD process) {
  SessionName name{};
  std::swprintf(name.data(), name.size(), L"footfall-%lu", process);
  return name;
}

void stop_session_of(DWORD process) {
  Properties properties;
  ControlTraceW(0, name_for(process).data(), &properties, EVENT_TRACE_CONTROL_STOP);
}

bool has_ended(DWORD process) {
  HANDLE handle = OpenProcess(SYNCHRONIZE, FALSE, process);
  if (handle == nullptr) return GetLastError() == ERROR_INVALID_PARAMETER;
  const bool ended = WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
  CloseHandle(handle);
  return ended;
}

// Those of programs that crashed would hold the counters until the next boot.
void stop_leftover_sessions() {
  std::vector<Properties> all(kMostSessions);
  std::vector<EVENT_TRACE_PROPERTIES*> pointers;
  for (Properties& properties : all) {
    properties.LogFileNameOffset = properties.LoggerNameOffset + sizeof properties.name;
    pointers.push_back(&properties);
  }
  ULONG count = 0;
  const ULONG error = QueryAllTracesW(pointers.data(), pointers.size(), &count);
  if (error != ERROR_SUCCESS && error != ERROR_MORE_DATA) count = 0;
  for (const Properties& properties : std::span(all).first(std::min<size_t>(count, all.size()))) {
    const std::wstring_view name = properties.name;
    const DWORD process = std::wcstoul(properties.name + name.find(L'-') + 1, nullptr, 10);
    if (name == name_for(process).data() && has_ended(process)) stop_session_of(process);
  }
  Session::stop_ours();
}

std::span<const uint64_t> counters_of(const EVENT_RECORD& record) {
  for (const auto& item : std::span(record.ExtendedData, record.ExtendedDataCount)) {
    if (item.ExtType != EVENT_HEADER_EXT_TYPE_PMC_COUNTERS) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return {reinterpret_cast<const uint64_t*>(item.DataPtr), item.DataSize / sizeof(uint64_t)};
  }
  return {};
}

uint64_t in_nanoseconds(uint64_t ticks) {
  LARGE_INTEGER frequency;
  QueryPerformanceFrequency(&frequency);
  const uint64_t each_second = frequency.QuadPart;
  return ticks / each_second * 1'000'000'000 + ticks % each_second * 1'000'000'000 / each_second;
}

}  // namespace

void Session::stop_ours() { stop_session_of(GetCurrentProcessId()); }

Session::Session(std::vector<ULONG> sources) : sources_(std::move(sources)) {
  stop_leftover_sessions();
  if (!start() || !register_provider()) return;
  attach_counters();
  accumulator_.emplace(sources_.size(), kKeptSpans);

  SessionName name = name_for(GetCurrentProcessId());
  EVENT_TRACE_LOGFILEW source{};
  source.LoggerName = name.data();
  source.ProcessTraceMode = PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD |
                            PROCESS_TRACE_MODE_RAW_TIMESTAMP;
  source.EventRecordCallback = [](EVENT_RECORD* record) {
    static_cast<Session*>(record->UserContext)->take(*record);
  };
  source.Context = this;
  consumer_ = OpenTraceW(&source);
  const auto read = [](void* session) -> DWORD {
    static_cast<Session*>(session)->read_events();
    return 0;
  };
  if (consumer_ != INVALID_PROCESSTRACE_HANDLE)
    reader_ = CreateThread(nullptr, 0, read, this, 0, nullptr);
  if (reader_ == nullptr)
    problem_.print("the tracing session cannot be read (Windows error %lu)", GetLastError());
}

Session::~Session() {
  if (registration_ != 0) UnregisterTraceGuids(registration_);
  if (logger_ != 0) stop_ours();
  if (consumer_ != INVALID_PROCESSTRACE_HANDLE) CloseTrace(consumer_);
  if (reader_ == nullptr) return;
  WaitForSingleObject(reader_, INFINITE);
  CloseHandle(reader_);
}

bool Session::start() {
  Properties properties;
  properties.Wnode.Flags = WNODE_FLAG_TRACED_GUID;
  properties.Wnode.ClientContext = 1;  // the performance counter's clock
  properties.BufferSize = 1024;        // in KB: every system call of the machine comes through
  properties.MinimumBuffers = 64;
  properties.MaximumBuffers = 512;
  properties.FlushTimer = 1;
  properties.LogFileMode = EVENT_TRACE_REAL_TIME_MODE | EVENT_TRACE_SYSTEM_LOGGER_MODE;
  properties.EnableFlags =
      EVENT_TRACE_FLAG_CSWITCH | EVENT_TRACE_FLAG_SYSTEMCALL | EVENT_TRACE_FLAG_NO_SYSCONFIG;
  const ULONG error = StartTraceW(&logger_, name_for(GetCurrentProcessId()).data(), &properties);
  if (error == ERROR_SUCCESS) return true;
  logger_ = 0;
  if (error == ERROR_ACCESS_DENIED) {
    problem_.assign("counting on Windows needs elevation; run the program as administrator");
  } else if (error == ERROR_NO_SYSTEM_RESOURCES) {
    problem_.assign("all system tracing sessions are in use; `logman query -ets` lists them");
  } else {
    problem_.print("a tracing session cannot be started (Windows error %lu)", error);
  }
  return false;
}

// TraceEvent is only for a provider that is registered and enabled. Only one session can enable
// such a provider, so each process has one of its own.
bool Session::register_provider() {
  GUID provider = kMarkerEvents;
  provider.Data1 ^= GetCurrentProcessId();
  const auto on_control = [](WMIDPREQUESTCODE request, void* session, ULONG* /*bytes*/,
                             void* header) -> ULONG {
    static_cast<Session*>(session)->marker_logger_ =
        request == WMI_ENABLE_EVENTS ? GetTraceLoggerHandle(header) : 0;
    return ERROR_SUCCESS;
  };
  // Windows may call back at any time, so the library must never be unloaded.
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&kMarkerEvents), &library);
  // A provider that is already enabled gets its callback while it registers.
  ULONG error = EnableTraceEx2(logger_, &provider, EVENT_CONTROL_CODE_ENABLE_PROVIDER,
                               TRACE_LEVEL_INFORMATION, 0, 0, 0, nullptr);
  TRACE_GUID_REGISTRATION markers{&kMarkerEvents, nullptr};
  if (error == ERROR_SUCCESS) {
    error = RegisterTraceGuidsW(on_control, this, &provider, 1, &markers, nullptr, nullptr,
                                &registration_);
  }
  if (error == ERROR_SUCCESS && marker_logger_ == 0) error = ERROR_NOT_READY;
  if (error != ERROR_SUCCESS)
    problem_.print("the provider of the spans' markers cannot be enabled (Windows error %lu)",
                   error);
  return error == ERROR_SUCCESS;
}

// ProcessTrace returns only when the session has ended or cannot be read.
void Session::read_events() {
  const ULONG error = ProcessTrace(&consumer_, 1, nullptr, nullptr);
  if (error == ERROR_SUCCESS) {
    reading_problem_.assign("another program has stopped the tracing session");
  } else {
    reading_problem_.print("the tracing session cannot be read (Windows error %lu)", error);
  }
  has_stopped_reading_ = true;
}

void Session::attach_counters() {
  if (sources_.empty()) return;
  CLASSIC_EVENT_ID carriers[] = {{kThreadEvents, kContextSwitch, {}},
                                 {kPerfInfoEvents, kCallEntry, {}},
                                 {kPerfInfoEvents, kCallExit, {}}};
  ULONG error = TraceSetInformation(logger_, TracePmcCounterListInfo, sources_.data(),
                                    sources_.size() * sizeof(ULONG));
  if (error == ERROR_SUCCESS)
    error = TraceSetInformation(logger_, TracePmcEventListInfo, carriers, sizeof carriers);
  if (error == ERROR_SUCCESS) return;
  sources_.clear();
  counter_problem_.print(
      "Windows refused the counters (error %lu); ask for fewer, or end the session that "
      "`wpr -pmcsessions` shows to hold them",
      error);
}

bool Session::mark(UCHAR type, uint64_t span) const {
  struct {
    EVENT_TRACE_HEADER header;
    uint64_t span;
  } marker{{}, span};
  marker.header.Size = sizeof marker;
  marker.header.Class.Type = type;
  marker.header.Guid = kMarkerEvents;
  marker.header.Flags = WNODE_FLAG_TRACED_GUID;
  return TraceEvent(marker_logger_, &marker.header) == ERROR_SUCCESS;
}

bool Session::begin(uint64_t span) const { return mark(kBeginMarker, span); }
bool Session::end(uint64_t span) const { return mark(kEndMarker, span); }

void Session::take(const EVENT_RECORD& record) {
  const EVENT_HEADER& header = record.EventHeader;
  const UCHAR type = header.EventDescriptor.Opcode;
  const CounterAccumulator::Stamp stamp{
      GetEventProcessorIndex(&record), static_cast<uint64_t>(header.TimeStamp.QuadPart),
      sources_.empty() ? std::span<const uint64_t>() : counters_of(record)};
  uint64_t payload = 0;  // a switch's new thread and then its old one, or a marker's span
  const bool has_payload = record.UserDataLength >= sizeof payload;
  if (has_payload) std::memcpy(&payload, record.UserData, sizeof payload);

  const Locked locked(lock_);
  if (header.ProviderId == kPerfInfoEvents && type == kCallEntry) {
    accumulator_->call_entry(stamp);
  } else if (header.ProviderId == kPerfInfoEvents && type == kCallExit) {
    accumulator_->call_exit(stamp);
  } else if (header.ProviderId == kThreadEvents && type == kContextSwitch && has_payload) {
    accumulator_->context_switch(stamp, payload >> 32, static_cast<uint32_t>(payload));
  } else if (header.ProviderId == kMarkerEvents && type == kBeginMarker && has_payload) {
    accumulator_->begin(stamp.cpu, header.ThreadId, payload);
  } else if (header.ProviderId == kMarkerEvents && type == kEndMarker && has_payload) {
    accumulator_->end(stamp.cpu, header.ThreadId, payload);
    WakeAllConditionVariable(&span_ended_);
  } else if (header.ProviderId == kLostEvents) {
    accumulator_->lose_events();
  }
}

std::optional<CounterAccumulator::Outcome> Session::wait_for(uint64_t span, uint64_t latest_span) {
  const ULONGLONG deadline = GetTickCount64() + kMostWaitMilliseconds;
  for (bool has_flushed = false;; has_flushed = true) {
    {
      const Locked locked(lock_);
      if (has_flushed && !accumulator_->outcome(span))
        SleepConditionVariableSRW(&span_ended_, &lock_, kFlushEveryMilliseconds, 0);
      std::optional<CounterAccumulator::Outcome> outcome = accumulator_->outcome(span);
      // The stream may own to a loss only later, so the session's reading must be newer than the
      // span.
      if (outcome && has_flushed) {
        outcome->is_whole &= span > doubted_spans_;
        outcome->totals.time = in_nanoseconds(outcome->totals.time);
        return outcome;
      }
    }
    if (has_stopped_reading_ || GetTickCount64() > deadline) return std::nullopt;
    Properties properties;
    if (ControlTraceW(logger_, nullptr, &properties, EVENT_TRACE_CONTROL_FLUSH) != ERROR_SUCCESS)
      return std::nullopt;
    const ULONG losses = properties.EventsLost + properties.RealTimeBuffersLost;
    const Locked locked(lock_);
    if (std::exchange(known_losses_, losses) != losses) doubted_spans_ = latest_span;
  }
}

}  // namespace footfall::runtime
