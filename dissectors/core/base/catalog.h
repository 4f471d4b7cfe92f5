#pragma once

#include <memory>
#include <vector>

namespace fabscope {

/// A table whose rows are also named members, so that each is written once:
///
///     struct Fields : Catalog<Field> {
///       const Field& seq = add({"seq", FieldType::u64, "Sequence number", "..."});
///     };
///
/// A row's address is its identity.
template <typename Row>
class Catalog {
 public:
  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  const std::vector<const Row*>& rows() const { return rows_; }

 protected:
  [[gnu::noinline]] const Row& add(const Row& row) {
    rows_.push_back(storage_.emplace_back(std::make_unique<Row>(row)).get());
    return *rows_.back();
  }

 private:
  std::vector<std::unique_ptr<Row>> storage_;
  std::vector<const Row*> rows_;
};

}  // namespace fabscope
