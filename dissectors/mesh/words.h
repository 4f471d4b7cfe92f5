#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <utility>

#include "dissectors/core/base/parse_number.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {

/// Takes the text up to `separator` off the front of `text`, and the separator too.
inline std::string_view split_off(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

/// Cursor's counterpart for one line of words: it reads straight through, and is asked at the end whether the
/// line was valid(). A read that names a Field puts it in the tree, if there is one.
class Words {
 public:
  Words(const TextRun& run, std::string_view line) : run_(run), rest_(line) {}

  std::string_view next() {
    skip_space();
    const auto length = static_cast<std::size_t>(std::ranges::find_if(rest_, is_space) - rest_.begin());
    word_ = rest_.substr(0, length);
    rest_.remove_prefix(length);
    require(length > 0);
    return word_;
  }
  /// A keyword, so that a read can follow: `line.key("dir").word(field.dir)`.
  Words& key(std::string_view keyword) {
    require(next() == keyword);
    return *this;
  }

  std::string_view word(const Field& field) {
    next();
    return show(field, word_);
  }
  std::string_view choice(const Field& field, std::initializer_list<std::string_view> choices) {
    require(std::ranges::find(choices, word(field)) != choices.end());
    return word_;
  }
  template <typename T = std::uint64_t>
  T number(const Field& field, int base = 10) {
    const std::optional<T> value = parse_number<T>(next(), base);
    require(value.has_value());
    if (value) show(field, static_cast<std::uint64_t>(*value));
    return value.value_or(0);
  }
  bool boolean(const Field& field) {
    const std::uint64_t value = number(field);
    require(value <= 1);
    return value != 0;
  }
  /// A decimal, or "-" for none.
  void real(const Field& field) {
    if (next() == "-") return;
    double value = 0;
    require(std::from_chars(word_.data(), word_.data() + word_.size(), value).ptr ==
            word_.data() + word_.size());
    show(field, std::bit_cast<std::uint64_t>(value));
  }
  void rest(const Field& field) {
    skip_space();
    show(field, std::exchange(rest_, rest_.substr(rest_.size())));
  }

  /// `part` lies within the line.
  std::string_view show(const Field& field, std::string_view part) {
    if (run_.tree != nullptr && valid_) run_.tree->add_text(field, place_of(part), part);
    return part;
  }
  /// What is read until close() lies inside; the group begins at the last word.
  void open(const Field& group) {
    if (run_.tree != nullptr) run_.tree->open(group, place_of(word_).offset);
  }
  void close(std::string_view caption = {}) {
    if (run_.tree != nullptr) run_.tree->close(place_of(rest_).offset, caption);
  }

  void require(bool holds) { valid_ = valid_ && holds; }
  bool at_end() {
    skip_space();
    return rest_.empty();
  }
  bool valid() { return valid_ && at_end(); }

 private:
  static bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
  void skip_space() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
  }
  Place place_of(std::string_view part) const {
    return {run_.offset + static_cast<std::size_t>(part.data() - run_.text.data()), part.size()};
  }
  void show(const Field& field, std::uint64_t value) {
    if (run_.tree != nullptr && valid_) run_.tree->add(field, place_of(word_), value);
  }

  const TextRun& run_;
  std::string_view rest_;
  std::string_view word_;
  bool valid_ = true;
};

}  // namespace fabscope::mesh
