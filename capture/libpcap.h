#pragma once

#include <memory>

#include <pcap/pcap.h>

#include "dissectors/core/model/frame.h"

namespace fabscope::capture {

struct ClosePcap {
  void operator()(pcap_t* handle) const { pcap_close(handle); }
};
using PcapHandle = std::unique_ptr<pcap_t, ClosePcap>;

// Of the link types that we unwrap, only raw IP has another number in libpcap's API than in a file.
inline LinkType link_of_dlt(int dlt) { return dlt == DLT_RAW ? LinkType::raw : static_cast<LinkType>(dlt); }
inline int dlt_of_link(LinkType link) { return link == LinkType::raw ? DLT_RAW : static_cast<int>(link); }

}  // namespace fabscope::capture
