#include "dissectors/mxoe/protocol.h"

#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/fields.h"
#include "dissectors/mxoe/summarize.h"

namespace fabscope::mxoe {

const Fields field;

const Protocol& protocol() {
  static const Protocol description{
      .name = "mxoe",
      .filter_name = "mxoe",
      .label = "MXoE",
      .title = "Myrinet Express over Ethernet",
      .types = kTypeNames,
      .fields = field.rows(),
      .carriers = {Carrier::ether},
      .ethertype = kEthertype,
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Layout>(), &tree); },
      .summarize = summarize_message,
  };
  return description;
}

}  // namespace fabscope::mxoe
