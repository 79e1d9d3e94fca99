#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// Something that was dropped, cut or guessed. docs/reports.md lists the kinds.
struct Loss {
  std::string kind;
  uint64_t count = 1;
  std::string detail;
};

class Losses {
 public:
  // Equal losses add up. So do those of one kind beyond the first few, which bounds the list.
  void add(std::string_view kind, std::string_view detail, uint64_t count = 1);
  void add_all(const std::vector<Loss>& losses);
  // For a fact about a whole input, which does not become more by being met again.
  void add_once(std::string_view kind, std::string_view detail);

  const std::vector<Loss>& list() const { return list_; }

 private:
  std::vector<Loss> list_;
};

}  // namespace footfall
