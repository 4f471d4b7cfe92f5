#include "capture/filter.h"

#include "capture/libpcap.h"
#include "capture/source.h"

namespace fabscope::capture {

Result<Filter> Filter::compile(const std::string& expression, pcap* device) {
  Filter filter;
  filter.program_.reset(new bpf_program{}, [](bpf_program* program) {
    pcap_freecode(program);
    delete program;
  });
  if (pcap_compile(device, filter.program(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) == 0) return filter;
  return failure("the filter '{}' does not apply to link type {}: {}; run without it, and choose with --peer",
                 expression, pcap_datalink_val_to_description_or_dlt(pcap_datalink(device)),
                 pcap_geterr(device));
}

Result<Filter> Filter::compile(const std::string& expression, LinkType link) {
  return compile(expression, PcapHandle(pcap_open_dead(dlt_of_link(link), kWholePacket)).get());
}

Result<> Filter::check_syntax(const std::string& expression) {
  const PcapHandle ethernet(pcap_open_dead(DLT_EN10MB, kWholePacket));
  if (compile(expression, ethernet.get()) || compile(expression, LinkType::linux_sll2)) return {};
  return failure("bad filter '{}': {}; see 'man pcap-filter', or try 'udp and host 10.0.0.1'", expression,
                 pcap_geterr(ethernet.get()));
}

bool Filter::matches(const Frame& frame) const {
  const pcap_pkthdr header{
      {}, static_cast<bpf_u_int32>(frame.data.captured.size()), static_cast<bpf_u_int32>(frame.data.length)};
  return pcap_offline_filter(program(), &header, frame.data.captured.data()) != 0;
}

}  // namespace fabscope::capture
