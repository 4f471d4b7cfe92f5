#include "gui/views/field_view.h"

#include <QDateTime>
#include <QEvent>
#include <QHeaderView>

#include "dissectors/core/model/protocol.h"
#include "gui/model/search.h"
#include "gui/views/hex_view.h"
#include "gui/views/theme.h"

namespace fabscope::gui {
namespace {

QString stamp_text(Time stamp) {
  const Duration since_epoch = stamp.time_since_epoch();
  return QDateTime::fromSecsSinceEpoch(since_epoch / 1s).toString("yyyy-MM-dd HH:mm:ss") +
         QString(".%1").arg((since_epoch % 1s).count(), 9, 10, QChar('0'));
}

const char* backlink_label(Role role) {
  if (role == Role::link_ack) return "Acknowledged in";
  return role == Role::link_request ? "Followed up in" : "Resent in";
}

}  // namespace

FieldView::FieldView(Session& session, HexView& bytes) : session_(session), bytes_(bytes) {
  setAccessibleName("Fields");
  setColumnCount(2);
  setHeaderHidden(true);
  setUniformRowHeights(true);
  setFrameShape(QFrame::NoFrame);
  setIndentation(12);
  header()->resizeSection(0, fontMetrics().averageCharWidth() * 26);
  bytes_.on_byte_clicked = [this](std::size_t offset) { select_byte(offset); };

  connect(&session, &Session::opened, this, [this] { rebuild(); });
  connect(&session, &Session::selection_changed, this, [this] { rebuild(); });
  connect(this, &QTreeWidget::itemClicked, this, [this](QTreeWidgetItem* item) { follow_link(item); });
  connect(this, &QTreeWidget::itemActivated, this, [this](QTreeWidgetItem* item) { follow_link(item); });
  connect(this, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
    const Entry* entry = entry_of(item);
    if (entry == nullptr) return;
    bytes_.highlight(entry->place);
    chosen_label_ = item->text(0);
  });
}

void FieldView::changeEvent(QEvent* event) {
  QTreeWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) rebuild();
}

const FieldView::Entry* FieldView::entry_of(const QTreeWidgetItem* item) const {
  const std::size_t index = item != nullptr ? item->data(0, Qt::UserRole).toULongLong() : SIZE_MAX;
  return index < entries_.size() ? &entries_[index] : nullptr;
}

QTreeWidgetItem* FieldView::add(QTreeWidgetItem* parent, const QString& label, const QString& value,
                                Place place, PacketId link) {
  auto* item = new QTreeWidgetItem(parent, {label, value});
  item->setData(0, Qt::UserRole, qulonglong{entries_.size()});
  item->setToolTip(1, plain_tooltip(value));
  if (link) {
    QFont underlined = font();
    underlined.setUnderline(true);
    item->setText(1, "packet " + qt(session_.document()->packet_text(link)));
    item->setFont(1, underlined);
    item->setForeground(1, theme().traffic);
  }
  entries_.push_back({item, place, link});
  return item;
}

void FieldView::add_fields(const FullMessage& fetched) {
  FieldTree tree;
  describe(fetched.message(), tree);
  std::vector<QTreeWidgetItem*> parents{invisibleRootItem()};
  for (const FieldNode& node : tree.nodes()) {
    parents.resize(std::min<std::size_t>(node.depth + 1U, parents.size()));
    const bool is_link = node.field != nullptr && node.field->type == FieldType::packet;
    const QString label = qt(node.layer != nullptr ? node.layer->title : node.field->label);
    QTreeWidgetItem* item =
        add(parents.back(), node.generated ? '[' + label + ']' : label, qt(value_text(node)), node.place,
            is_link ? PacketId::from_bits(node.number) : PacketId());
    if (node.field != nullptr) item->setToolTip(0, plain_tooltip(qt(node.field->help)));
    if (node.layer != nullptr) item->setFont(0, bold(font()));
    if (node.generated) item->setForeground(0, theme().dim);
    parents.push_back(item);
  }
  if (tree.overflowed()) add(invisibleRootItem(), "…", "further fields are left out");
}

void FieldView::rebuild() {
  entries_.clear();
  clear();
  const std::optional<MessageRef> selected = session_.selection().message;
  const std::optional<FullMessage> fetched = selected ? session_.document()->fetch(*selected) : std::nullopt;
  if (!fetched) return bytes_.show_bytes({}, 0);
  bytes_.show_bytes(fetched->bytes, fetched->detail.length);

  const Document& document = *session_.document();
  const CaptureSummary& capture = document.summary().capture;
  const PacketRef packet = fetched->message().packet;
  QTreeWidgetItem* head = add(invisibleRootItem(), "Packet " + qt(document.packet_text(packet.id)),
                              stamp_text(capture.timeline.stamp_of(packet.time)));
  head->setFont(0, bold(font()));
  if (capture.files.size() > 1) add(head, "File", qt(escaped(capture.files[packet.id.file()])));
  if (fetched->bytes_lost) {
    add(head, "Not readable", "its file has changed, or the live capture has moved on");
  } else {
    add_fields(*fetched);
  }
  for (const Backlink& link : backlinks(document, *selected)) {
    add(invisibleRootItem(), QString("[%1]").arg(backlink_label(link.role)), {}, {}, link.packet)
        ->setForeground(0, theme().dim);
  }
  expandAll();

  const auto same =
      std::ranges::find(entries_, chosen_label_, [](const Entry& entry) { return entry.item->text(0); });
  if (same != entries_.end()) setCurrentItem(same->item);
}

void FieldView::follow_link(const QTreeWidgetItem* item) {
  const Entry* entry = entry_of(item);
  if (entry == nullptr || !entry->link) return;
  // Later, since selecting deletes the item that Qt is still handling.
  QTimer::singleShot(0, this, [this, link = entry->link] { session_.select_packet(link); });
}

void FieldView::select_byte(std::size_t offset) {
  const Entry* narrowest = nullptr;
  for (const Entry& entry : entries_) {
    if (offset - entry.place.offset >= entry.place.length) continue;
    if (narrowest == nullptr || entry.place.length <= narrowest->place.length) narrowest = &entry;
  }
  if (narrowest != nullptr) setCurrentItem(narrowest->item);
}

}  // namespace fabscope::gui
