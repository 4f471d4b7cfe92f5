#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/model/field.h"

namespace fabscope {

struct Protocol;

/// A range of a message's bytes.
struct Place {
  std::size_t offset = 0;
  std::size_t length = 0;
};

/// A field with its value, or the start of a nested protocol.
struct FieldNode {
  const Field* field = nullptr;
  const Protocol* layer = nullptr;  ///< set in place of `field`
  Place place;                      ///< for FieldType::bytes, also the value
  std::uint64_t number = 0;         ///< signed values in two's complement; a real as a double's bits
  std::string text;                 ///< a text's raw bytes, or a group's caption; escape before showing
  std::uint16_t depth = 0;
  bool generated = false;  ///< tracked or derived, not read from `place`
};

/// The value as a person reads it, such as "TAGGED (1)"; safe for a terminal.
std::string value_text(const FieldNode& node);

/// A payload that a dissector outside fabscope may know, by the name of Wireshark's table for it.
struct Handover {
  std::string_view table;
  std::uint32_t key = 0;
  std::uint64_t argument = 0;
  Place place;
};

/// A message's fields, depth first.
class FieldTree {
 public:
  /// Nodes past this are left out, so that a long list costs a bounded tree.
  static constexpr std::size_t kMaxNodes = 100'000;

  void add(const Field& field, Place place, std::uint64_t number = 0);
  void add_text(const Field& field, Place place, std::string_view text);
  void add_generated(const Field& field, std::uint64_t number);
  void add_generated_text(const Field& field, std::string_view text);

  /// What is added until close() lies inside.
  void open(const Field& group, std::size_t offset);
  void open(const Protocol& layer, std::size_t offset);
  void close(std::size_t end, std::string_view caption = {});

  void hand_over(const Handover& handover) { handovers_.push_back(handover); }

  const std::vector<FieldNode>& nodes() const { return nodes_; }
  const std::vector<Handover>& handovers() const { return handovers_; }
  /// The first node of this field, or null.
  const FieldNode* find(const Field& field) const;
  bool overflowed() const { return overflowed_; }
  void clear();

 private:
  FieldNode& append(const Field* field, Place place);

  std::vector<FieldNode> nodes_;
  std::vector<std::size_t> open_;
  std::vector<Handover> handovers_;
  FieldNode discarded_;
  bool overflowed_ = false;
};

}  // namespace fabscope
