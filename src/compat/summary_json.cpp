#include "compat/summary_json.h"

#include <initializer_list>
#include <utility>

#include "output/json_writer.h"

namespace footfall {

namespace {

template <class Fill>
std::string document(size_t indent, Fill fill) {
  std::string out;
  JsonWriter json(out, indent);
  json.open("", '{');
  fill(json);
  json.close('}');
  return out;
}

std::optional<double> ratio(uint64_t part, uint64_t whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
}

void add_threads(JsonWriter& json, const std::set<ThreadId>& threads) {
  json.number("num_threads", threads.size());
  json.open("thread_ids", '[');
  for (const ThreadId thread : threads) json.number("", thread);
  json.close(']');
}

std::string_view time_source(const RunTotals& totals, const RunMetadata& metadata) {
  if (!totals.microseconds)
    return "none: the input's timestamps are missing, all alike or not times, or its start is "
           "unknown";
  return metadata.command.empty()
             ? "the input's first and last timestamps, taken as microseconds; a profiler's are far "
               "slower than a native run"
             : "wall-clock time under footfall's recorder, which is several times a native run's";
}

// Writes the `metadata` keys that both forms of a pattern config have.
void add_provenance(JsonWriter& json, const RunTotals& totals, const RunMetadata& metadata,
                    const std::vector<Loss>& losses) {
  json.text("execution_time_source", time_source(totals, metadata));
  json.number("cache_line_size", totals.cache_line_bytes);
  json.open("warnings", '[');
  for (const Loss& loss : losses) json.text("", loss.detail);
  json.close(']');
  RunMetadata run = metadata;
  run.exits.reset();  // the file keeps the keys that its readers know
  json.raw("run", to_json(run));
}

}  // namespace

std::string render_summary(const TraceSummary& summary, size_t indent) {
  return document(indent, [&](JsonWriter& json) {
    if (summary.threads.empty()) return json.text("error", "No events found");
    json.number("total_events", summary.reads + summary.writes);
    add_threads(json, summary.threads);
    json.number("total_reads", summary.reads);
    json.number("total_writes", summary.writes);
    json.real("read_write_ratio", ratio(summary.reads, summary.writes));
    json.number("unique_addresses", summary.unique_addresses);
    json.open("timestamp_range", '{');
    json.number("start", summary.times.first);
    json.number("end", summary.times.last);
    json.close('}');
  });
}

std::string render_summary(const SeriesSummary& summary, size_t indent) {
  return document(indent, [&](JsonWriter& json) {
    if (summary.windows == 0) return json.text("error", "No samples found");
    json.text("profiler", summary.info.profiler);
    json.number("pid", summary.info.pid);
    json.text("command", summary.info.command);
    json.number("num_samples", summary.windows);
    add_threads(json, summary.threads);
    json.number("total_reads", summary.reads);
    json.number("total_writes", summary.writes);
    json.number("total_refs", summary.reads + summary.writes);
    json.real("read_write_ratio", ratio(summary.reads, summary.writes));
    json.real("avg_wss_exact", ratio(summary.sum_exact, summary.windows));
    json.real("avg_wss_approx", summary.sum_estimated / static_cast<double>(summary.windows));
    json.number("max_wss_exact", summary.max_exact);
    json.real("max_wss_approx", summary.max_estimated);
  });
}

std::string render_pattern_config(const RunTotals& totals, const RunMetadata& metadata,
                                  const std::vector<Loss>& losses) {
  return document(2, [&](JsonWriter& json) {
    json.text("exp_name", "footfall");
    json.text("benchmark_name", totals.name);
    json.number("total_reads", totals.reads.accesses);
    json.number("total_writes", totals.writes.accesses);
    json.real("read_freq", ratio(totals.reads.accesses, totals.microseconds.value_or(0)));
    json.real("write_freq", ratio(totals.writes.accesses, totals.microseconds.value_or(0)));
    json.number("read_size", totals.reads.commonest_size);
    json.number("write_size", totals.writes.commonest_size);
    json.sizes("read_size_histogram", totals.reads.sizes);
    json.sizes("write_size_histogram", totals.writes.sizes);
    json.number("workingset_size", totals.footprint_lines);
    json.number("execution_time", totals.microseconds);
    json.number("peak_memory_kb", std::nullopt);  // no trace shows what was resident

    json.open("metadata", '{');
    add_provenance(json, totals, metadata, losses);
    json.close('}');

    json.open("unit", '{');
    for (const char* key : {"total_reads", "total_writes"}) json.text(key, "count");
    for (const char* key : {"read_freq", "write_freq"}) json.text(key, "accesses/us");
    for (const char* key : {"read_size", "write_size"}) json.text(key, "bytes");
    json.text("workingset_size", "lines");
    json.text("execution_time", "microseconds");
    json.text("peak_memory_kb", "KB");
    json.close('}');
  });
}

std::string render_pattern_config(const LevelTraffic& level, const MemoryConfig& config,
                                  const RunTotals& totals, const RunMetadata& metadata,
                                  const std::vector<Loss>& losses) {
  std::optional<double> seconds;
  if (totals.microseconds) seconds = static_cast<double>(*totals.microseconds) / 1e6;
  const auto each_second = [&](uint64_t count) {
    return seconds ? std::optional(static_cast<double>(count) / *seconds) : std::nullopt;
  };
  const auto counts = {
      std::pair("total_reads", level.loads()),   std::pair("total_writes", level.stores()),
      std::pair("load_hits", level.load_hits),   std::pair("load_misses", level.load_misses),
      std::pair("store_hits", level.store_hits), std::pair("store_misses", level.store_misses)};
  return document(2, [&](JsonWriter& json) {
    json.text("exp_name", "footfall");
    json.text("benchmark_name", totals.name);
    for (const auto& [key, count] : counts) json.number(key, count);
    json.real("read_freq", each_second(level.loads()));
    json.real("write_freq", each_second(level.stores()));
    json.number("read_size", totals.cache_line_bytes);
    json.number("write_size", totals.cache_line_bytes);
    json.number("workingset_size", totals.footprint_lines);
    json.real("execution_time", seconds);

    json.open("metadata", '{');
    json.text("level", level.name);
    json.open("caches", '[');
    for (const CacheShape& cache : config.caches) {
      json.open("", '{');
      json.text("name", cache.name);
      json.number("size_bytes", cache.size_bytes);
      json.number("ways", cache.ways);
      json.raw("shared", cache.shared ? "true" : "false");
      json.close('}');
    }
    json.close(']');
    add_provenance(json, totals, metadata, losses);
    json.close('}');

    json.open("unit", '{');
    for (const auto& count : counts) json.text(count.first, "count");
    for (const char* key : {"read_freq", "write_freq"}) json.text(key, "count/s");
    for (const char* key : {"read_size", "write_size"}) json.text(key, "bytes");
    json.text("workingset_size", "lines");
    json.text("execution_time", "seconds");
    json.close('}');
  });
}

}  // namespace footfall
