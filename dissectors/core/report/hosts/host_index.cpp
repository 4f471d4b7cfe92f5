#include "dissectors/core/report/hosts/host_index.h"

#include <string_view>

namespace fabscope::hosts {

HostIndex::HostIndex(const std::vector<HostReport>& reports) : reports_(reports) {
  std::unordered_map<std::string_view, std::size_t> names;
  std::unordered_map<std::string_view, std::size_t> claims;
  for (const HostReport& report : reports) {
    ++names[report.host];
    for (const std::string& address : report.addresses) ++claims[address];
  }
  for (const HostReport& report : reports) {
    std::string main;
    for (const std::string& address : report.addresses) {
      if (claims[address] > 1) continue;
      by_address_.emplace(address, labels_.size());
      if (main.empty()) main = address;
    }
    if (main.empty() && !report.addresses.empty()) main = report.addresses.front();
    if (report.inspection) {
      for (const Job& job : report.inspection->jobs) main = job.address.empty() ? main : job.address;
    }
    labels_.push_back(names[report.host] == 1 || main.empty() ? report.host : main);
    addresses_.push_back(std::move(main));
  }
}

HostId HostIndex::host_of(const std::string& address) {
  const auto [entry, added] = by_address_.try_emplace(address, labels_.size());
  if (added) {
    addresses_.push_back(address);
    labels_.push_back(address);
  }
  return entry->second;
}

Culprit HostIndex::culprit_at(HostId host) const {
  Culprit culprit;
  culprit.address = addresses_[host];
  culprit.label = labels_[host];
  if (const HostReport* own = report(host)) culprit.host = own->host;
  return culprit;
}

}  // namespace fabscope::hosts
