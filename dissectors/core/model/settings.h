#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "dissectors/core/base/result.h"
#include "dissectors/core/base/time.h"
#include "dissectors/core/model/field.h"

namespace fabscope {

/// A threshold or choice that the user can change: `--set PROTO.KEY=VALUE`, or a Wireshark preference.
struct Setting {
  std::string_view key;  ///< ends in its unit, as in "stall_ms"
  std::uint32_t initial;
  std::string_view help;
  std::uint32_t least = 1;
  std::uint32_t most = 1'000'000'000;
  ValueNames choices = {};  ///< if any, the only values, given by name

  std::string text(std::uint32_t value) const;
};

class Settings {
 public:
  std::uint32_t get(const Setting& setting) const;
  Duration milliseconds(const Setting& setting) const { return std::chrono::milliseconds(get(setting)); }

  void set(const Setting& setting, std::uint32_t value);
  Result<> parse(const Setting& setting, std::string_view text);

 private:
  std::vector<std::pair<const Setting*, std::uint32_t>> changed_;
};

}  // namespace fabscope
