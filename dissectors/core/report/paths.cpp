#include "dissectors/core/report/paths.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

namespace fabscope {
namespace {

using Neighbours = std::map<std::size_t, std::set<std::size_t>>;

/// The smaller of two groups of hosts, if every path joins the two and most pairs across them fail. Of equal
/// groups it is the one with `start`.
std::optional<std::vector<std::size_t>> smaller_side(const Neighbours& neighbours, std::size_t start,
                                                     std::size_t paths) {
  std::map<std::size_t, std::size_t> side_of{{start, 0}};
  std::array<std::vector<std::size_t>, 2> sides;
  for (std::vector<std::size_t> stack{start}; !stack.empty();) {
    const std::size_t host = stack.back();
    stack.pop_back();
    const std::size_t side = side_of[host];
    sides[side].push_back(host);
    for (const std::size_t peer : neighbours.at(host)) {
      const auto [known, is_new] = side_of.try_emplace(peer, 1 - side);
      if (known->second == side) return std::nullopt;
      if (is_new) stack.push_back(peer);
    }
  }
  if (side_of.size() < neighbours.size() || 4 * paths <= 3 * sides[0].size() * sides[1].size())
    return std::nullopt;
  return sides[sides[1].size() < sides[0].size() ? 1 : 0];
}

}  // namespace

CommonPlace find_common_place(std::span<const HostPair> paths) {
  Neighbours neighbours;
  std::size_t distinct = 0;
  for (const auto& [a, b] : paths) {
    distinct += neighbours[a].insert(b).second ? 1 : 0;
    neighbours[b].insert(a);
  }
  const CommonPlace first{Root::Shape::path, {paths.front().first, paths.front().second}, 1};
  if (distinct == 1) return first;

  const auto busiest =
      std::ranges::max_element(neighbours, {}, [](const auto& entry) { return entry.second.size(); });
  const std::size_t shared = busiest->second.size();
  const CommonPlace shared_end{Root::Shape::cut_off, {busiest->first}, shared};
  if (shared == distinct) return shared_end;
  if (auto side = smaller_side(neighbours, paths.front().second, distinct))
    return {Root::Shape::partition, std::move(*side), distinct};
  // Two paths of three share an end in any line or triangle, which says nothing.
  return shared > 2 && 2 * shared > distinct ? shared_end : first;
}

}  // namespace fabscope
