#include "metadata/python/syntax.h"

#include <algorithm>

#include "metadata/names.h"

namespace footfall::python {

namespace {

using Kind = Node::Kind;

constexpr std::string_view kOpensBlock = "if elif else while for try except finally with def class";
constexpr std::string_view kEndsExpression = ") ] } , : ; = +=";

// Chains such as a+b+c are parsed by a loop, but make a tree as deep as they are long.
constexpr int kMaxLinks = 1000;

Node combine(Kind kind, std::string_view text, Node first) {
  Node node{kind, std::string(text)};
  node.parts.push_back(std::move(first));
  return node;
}

Node combine(Kind kind, std::string_view text, Node first, Node second) {
  Node node = combine(kind, text, std::move(first));
  node.parts.push_back(std::move(second));
  return node;
}

Node string_node(const std::vector<Piece>& pieces) {
  if (pieces.empty()) return {Kind::kLiteral};
  if (pieces.size() == 1 && !pieces[0].is_field) return {Kind::kLiteral, pieces[0].text};
  Node joined{Kind::kJoined};
  for (const auto& [text, is_field] : pieces) {
    const bool is_name =
        !text.empty() && text.find_first_of(" \t\n()[]{}'\":!=+-*/%,") == text.npos;
    joined.parts.push_back(!is_field ? Node{Kind::kLiteral, text}
                           : is_name ? Node{Kind::kName, text}
                                     : Node{});
  }
  return joined;
}

class Parser {
 public:
  Parser(const std::vector<Token>& tokens, Budget& budget) : tokens_(tokens), budget_(budget) {}

  std::vector<Statement> statements() {
    std::vector<Statement> result;
    while (!at_end()) {
      result.push_back(statement());
      ++at_;  // a semicolon, the colon before a block, or something out of place
    }
    return result;
  }

 private:
  bool at_end() const { return at_ >= tokens_.size(); }
  bool at(std::string_view texts) const { return !at_end() && is_one_of(tokens_[at_].text, texts); }
  std::string_view take() { return tokens_[at_++].text; }
  bool accept(std::string_view texts) {
    const bool found = at(texts);
    at_ += found ? 1 : 0;
    return found;
  }

  void link() {
    if (++links_ > kMaxLinks) throw Undecidable{"a longer expression than footfall allows"};
  }

  Statement statement() {
    links_ = 0;
    Statement result;
    accept("async");
    const bool opens_block = at(kOpensBlock);
    if (opens_block || at("return raise assert import from del")) result.keyword = take();
    if (result.keyword == "for") {
      result.targets.push_back(primary());
      while (!at_end() && !accept("in")) ++at_;
    }
    result.value = expressions();
    if (opens_block) return result;
    if (accept(":")) expression();  // a type
    while (at("= +=")) {
      result.adds = take() == "+=";
      result.targets.push_back(std::exchange(result.value, expressions()));
    }
    return result;
  }

  // A tuple without brackets.
  Node expressions() {
    Node first = expression();
    if (!at(",")) return first;
    Node tuple = combine(Kind::kSequence, ",", std::move(first));
    while (accept(",")) tuple.parts.push_back(expression());
    return tuple;
  }

  Node expression() {
    const auto level = budget_.descend();
    Node node = test();
    while (at("if or")) {
      link();
      if (take() == "or") {
        node = combine(Kind::kChoice, "", std::move(node), test());
        continue;
      }
      Node condition = expression();
      node = combine(Kind::kChoice, "", std::move(node), accept("else") ? expression() : Node{});
      node.parts.push_back(std::move(condition));
    }
    return node;
  }

  // Comparisons, and whatever else joins operands in a way that is not followed.
  Node test() {
    Node node = sum();
    const auto goes_on = [&] { return !at_end() && !at(kEndsExpression) && !at("if or else for"); };
    if (goes_on()) node = combine(Kind::kOther, "", std::move(node));
    while (goes_on()) {
      if (tokens_[at_].kind == Token::Kind::kOperator || at("in is and as")) ++at_;
      node.parts.push_back(sum());
    }
    return node;
  }

  Node sum() {
    Node node = product();
    for (; accept("+"); link()) node = combine(Kind::kOperation, "+", std::move(node), product());
    return node;
  }

  Node product() {
    Node node = primary();
    for (; at("/ %"); link()) {
      const std::string_view sign = take();
      node = combine(Kind::kOperation, sign, std::move(node), primary());
    }
    return node;
  }

  Node primary() {
    while (accept("* ** await")) continue;  // a list inside a list is spliced anyway
    Node node = atom();
    for (; at(". ( ["); link()) {
      const std::string_view sign = take();
      if (sign == "(") {
        node = items(combine(Kind::kCall, "", std::move(node)));
      } else if (sign == "[") {
        Node index = items({Kind::kOther});
        node = combine(Kind::kSubscript, "", std::move(node),
                       index.parts.size() == 1 ? std::move(index.parts[0]) : std::move(index));
      } else if (at_end()) {
        break;
      } else if (node.kind == Kind::kName) {
        node.text.append(".").append(take());
      } else {
        node = combine(Kind::kAttribute, take(), std::move(node));
      }
    }
    return node;
  }

  Node atom() {
    if (at_end() || at(kEndsExpression) || at("if or else for")) return {};
    budget_.spend(Budget::kStep);
    const Token& token = tokens_[at_++];
    if (token.kind == Token::Kind::kString) return string_node(token.pieces);
    if (token.kind == Token::Kind::kNumber) return {Kind::kLiteral, std::string(token.text)};
    if (token.kind == Token::Kind::kName && !is_one_of(token.text, "not lambda yield")) {
      return {Kind::kName, std::string(token.text)};
    }
    if (token.text == "[") return items({Kind::kSequence});
    if (token.text == "{") return items({Kind::kMapping});
    if (token.text != "(") return {};
    Node inside = items({Kind::kSequence});
    const bool only_groups = inside.parts.size() == 1 && tokens_[at_ - 2].text != ",";
    return only_groups ? std::move(inside.parts[0]) : std::move(inside);
  }

  // Adds what stands before the closing bracket to `node`.
  Node items(Node node) {
    // Each item may be as deep as the limit, since they lie side by side.
    const int links_before = links_;
    int deepest = links_;
    while (!at_end() && !accept(") ] }")) {
      links_ = links_before;
      if (at(kEndsExpression) || at("else")) {
        ++at_;
      } else if (accept("for")) {
        if (node.kind != Kind::kCall) node.kind = Kind::kOther;  // a comprehension
      } else if (Node item = expression(); at("= :")) {
        if (take() == "=" && item.kind == Kind::kName) item.kind = Kind::kLiteral;
        node.parts.push_back(combine(Kind::kPair, "", std::move(item), expression()));
      } else {
        node.parts.push_back(std::move(item));
      }
      deepest = std::max(deepest, links_);
    }
    links_ = deepest;
    return node;
  }

  const std::vector<Token>& tokens_;
  Budget& budget_;
  size_t at_ = 0;
  int links_ = 0;
};

}  // namespace

std::vector<Statement> parse_statements(const std::vector<Token>& tokens, Budget& budget) {
  return Parser(tokens, budget).statements();
}

}  // namespace footfall::python
