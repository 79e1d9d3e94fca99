#include "memory/report/callgrind.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/text.h"
#include "memory/findings/explanation.h"

namespace footfall {

namespace {

class CallgrindFile {
 public:
  CallgrindFile(const MemoryReport& memory, const std::vector<FunctionCalls>& calls)
      : memory_(memory),
        calls_(calls),
        has_instructions_(memory.has_instructions && !calls.empty()) {}

  std::string write(const Report& report) {
    write_header(report);
    for (const FunctionReport& row : memory_.functions) {
      const Function function{row.name, row.module, row.file};
      begin_function(function);
      std::string_view file = row.file;
      for (const FunctionReport::Line& line : row.lines) {
        const std::string& wanted = line.line.file.empty() ? row.file : line.line.file;
        if (std::exchange(file, wanted) != wanted) write_name("fi", files_, wanted);
        write_costs(std::to_string(line.line.line), line.cost);
      }
    }
    // Instructions and calls are counted only per function, so they are put on source line 0.
    for (const FunctionCalls& caller : calls_) {
      begin_function(caller.function);
      CountRow own;
      own.merge("instructions", 0, caller.own_instructions);
      write_costs("0", own);
      for (const FunctionCalls::Callee& callee : caller.callees) {
        const Function& function = calls_[callee.function].function;
        write_name("cob", modules_, function.module);
        write_name("cfi", files_, function.file);
        write_name("cfn", functions_, label_of(function));
        // The call may precede the counted part, but readers treat a count of 0 as no call at all.
        out_ += fmt::format("calls={} 0\n", std::max<uint64_t>(callee.calls, 1));
        write_costs("0", callee.inclusive);
      }
    }
    return std::move(out_);
  }

 private:
  using Names = std::map<std::string, size_t>;

  static std::string label_of(const Function& function) {
    if (!function.name.empty() || function.module.empty()) return function.name;
    return fmt::format("[no symbol] ({})", base_name(function.module));
  }

  // An event's name is letters and digits, and starts with a letter.
  std::string events() const {
    std::vector<std::string> names = {"Dr", "Dw"};
    if (has_instructions_) names.insert(names.begin(), "Ir");
    const auto add = [&](std::string name) {
      std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
      name = (name.empty() || name[0] <= '9' ? "C" : "") + name + "miss";
      while (std::ranges::count(names, name) > 0) name += 'x';
      names.push_back(name);
    };
    for (const CacheReport& cache : memory_.caches) add(cache.shape.name);
    add("TLB");
    return fmt::format("{}", fmt::join(names, " "));
  }

  void write_header(const Report& report) {
    const std::vector<std::string>& command =
        report.metadata.command.empty() ? report.inputs : report.metadata.command;
    out_ = fmt::format("# callgrind format\nversion: 1\ncreator: footfall {}\ncmd: {}\n",
                       footfall_version(), printable(shell_words(command)));
    CountRow total = memory_.counts;
    total.merge("instructions", 0, memory_.totals.instructions);
    for (const CacheReport& cache : memory_.caches) {
      out_ += fmt::format("desc: {} cache: {} B, {} B, {}-way associative\n",
                          printable(cache.shape.name), cache.shape.size_bytes,
                          memory_.cache_line_bytes, cache.shape.ways);
    }
    for (const Loss& loss : report.losses) out_ += "desc: Warning: " + describe(loss) + "\n";
    out_ += "positions: line\nevents: " + events() + "\n";
    write_costs("summary:", total);
  }

  void begin_function(const Function& function) {
    out_ += '\n';
    write_name("ob", modules_, function.module);
    write_name("fl", files_, function.file);
    write_name("fn", functions_, label_of(function));
  }

  // Always writes the id, so that a name that starts with a parenthesis is not parsed as an id.
  void write_name(std::string_view key, Names& names, const std::string& name) {
    const auto [found, is_new] = names.try_emplace(name, names.size() + 1);
    out_ += fmt::format("{}=({}){}\n", key, found->second,
                        !is_new        ? ""
                        : name.empty() ? " ???"
                                       : " " + printable(name));
  }

  void write_costs(std::string_view lead, const CountRow& cost) {
    out_ += lead;
    if (has_instructions_) out_ += fmt::format(" {}", cost.at("instructions"));
    out_ += fmt::format(" {} {}", cost.at("reads"), cost.at("writes"));
    for (size_t i = 0; i < memory_.caches.size(); ++i) out_ += fmt::format(" {}", cost.misses(i));
    out_ += fmt::format(" {}\n", cost.at("tlb_misses"));
  }

  const MemoryReport& memory_;
  const std::vector<FunctionCalls>& calls_;
  bool has_instructions_;
  std::string out_;
  Names modules_;
  Names files_;
  Names functions_;
};

}  // namespace

std::string render_callgrind(const Report& report) {
  const std::vector<FunctionCalls> no_calls;
  const auto* explanation = report.find<Explanation>();
  return CallgrindFile(report.get<MemoryReport>(),
                       explanation != nullptr ? explanation->calls : no_calls)
      .write(report);
}

}  // namespace footfall
