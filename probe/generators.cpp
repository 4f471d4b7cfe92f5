#include "probe/generators.h"

#include <array>

#include "dissectors/core/base/text.h"
#include "probe/base/error.h"
#include "probe/mesh/generator.h"
#include "probe/mxlnd/generator.h"
#include "probe/rxd/generator.h"

namespace fabscope::probe {

std::span<const Generator* const> generators() {
  static const std::array all{&rxd_generator(), &mxlnd_generator(), &mesh_generator()};
  return all;
}

const Generator& generator_named(std::string_view name) {
  const auto found = std::ranges::find(generators(), name, &Generator::name);
  if (found == generators().end()) fail("this fabprobe has no traffic called '{}'", escaped(name));
  return **found;
}

const FaultKind* fault_kind(const Generator& generator, Fault fault) {
  const auto found = std::ranges::find(generator.faults, fault, &FaultKind::fault);
  return found == generator.faults.end() ? nullptr : &*found;
}

}  // namespace fabscope::probe
