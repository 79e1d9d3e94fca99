// Follows credentials through a Makefile's variables. In `DB = x` and `mysql -p$(DB)`, neither line
// shows by itself that x is a password. So each recipe and value is searched with its references
// filled in, and what is found is hidden where it was written.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "metadata/credentials/mask.h"
#include "metadata/make/makefile.h"

namespace footfall::make {

class CredentialFlow {
 public:
  explicit CredentialFlow(const Makefile& makefile);

  // The variables that hold a credential which their own name and value do not give away.
  const std::set<std::string>& carriers() const { return carriers_; }

  // Hides what was found, in the same Makefile or in another reading of it.
  void hide(Makefile& makefile) const;

 private:
  // A variable's name and its value as written; or no name, and a line of a recipe.
  using Key = std::pair<std::string, std::string>;
  using Text = std::map<Key, credentials::Mask>::value_type;

  // A text with its references filled in, and where each stretch of it was written.
  struct Filled {
    struct Piece {
      Text* source;
      size_t offset;
      size_t size;
    };
    std::string text;
    std::vector<Piece> pieces;
  };

  void add(const std::string& name, const Variable& variable);
  void fill_in(Text& text, size_t depth, Filled& filled);
  Text* definition(std::string_view name, size_t depth);
  void search(Text& text);
  void hide(const std::string& name, Variable& variable) const;
  void hide(const std::string& name, std::string& text) const;

  std::map<Key, credentials::Mask> texts_;
  std::unordered_map<std::string, Text*> definitions_;  // the first value of each variable
  std::set<std::string> carriers_;
  size_t bytes_left_ = 32 << 10;  // the allowance for filling in, which grows with the Makefile
};

}  // namespace footfall::make
