#include "dissectors/wireshark/conversation_filters.h"

#include "dissectors/wireshark/hooks.h"

namespace fabscope::wireshark {
namespace {

/// Of the frame's top layer; 0 if it has none.
FlowId selected_flow(const packet_info* pinfo) {
  Session* session = current_session();
  const FrameResults* results = session != nullptr ? session->results_of(pinfo->num) : nullptr;
  if (results == nullptr) return 0;
  FlowId flow = results->links != nullptr ? results->links->flow : 0;
  const Protocol* top = nullptr;
  for (const StoredMessage* stored = results->messages.first; stored != nullptr; stored = stored->next) {
    if (top != nullptr && stored->message.protocol->layer < top->layer) continue;
    top = stored->message.protocol;
    flow = stored->flow;
  }
  return flow == 0 && results->findings.first != nullptr ? results->findings.first->flow : flow;
}

bool has_flow(packet_info* pinfo) { return selected_flow(pinfo) != 0; }

char* both_directions(packet_info* pinfo) {
  return g_strdup_printf("fabscope.conversation == %" PRIu64,
                         current_session()->results().flow(selected_flow(pinfo)).conversation);
}

char* one_direction(packet_info* pinfo) {
  return g_strdup_printf("fabscope.flow == %" PRIu64, selected_flow(pinfo));
}

}  // namespace

void register_conversation_filters() {
  add_conversation_filter<has_flow, both_directions>("fabscope", "fabscope");
  add_conversation_filter<has_flow, one_direction>("fabscope.flow", "fabscope, this direction");
}

}  // namespace fabscope::wireshark
