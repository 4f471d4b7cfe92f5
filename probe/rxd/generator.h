#pragma once

#include "probe/base/generator.h"

namespace fabscope::probe {

const Generator& rxd_generator();

struct Provider {
  std::string name;
  std::string domain;
  auto operator<=>(const Provider&) const = default;
};

/// Those that can carry rxd_generator()'s traffic on this host, sorted.
std::vector<Provider> list_providers();
std::string libfabric_version();

}  // namespace fabscope::probe
